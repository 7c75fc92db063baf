"""The one dataset that analyses read: noisy answers, their coins and the sampling plan."""
