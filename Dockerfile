FROM python:3.13-slim
COPY pyproject.toml README.md LICENSE /source/
COPY client /source/client
COPY estimator /source/estimator
COPY twocoin /source/twocoin
COPY collector /source/collector
COPY examples /source/examples
RUN pip install --no-cache-dir "/source[https,postgres]" \
    && rm -r /source \
    && useradd --create-home twocoin \
    && install -d -o twocoin -m 700 /data
USER twocoin
# Print links that the host can open, and stop within Docker's ten seconds.
ENV TWOCOIN_IN_CONTAINER=1
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["twocoin"]
CMD ["serve", "--host", "0.0.0.0"]
