openapi: 3.1.0
info:
  title: twocoin
  version: "1"
  description: >
    Surveys by randomized response. Respondents' routes need no token. An analyst's token can GET,
    check and tune. A viewer's reads only the questionnaire, its number of responses and its shared
    results. A token for one survey reaches only that survey's paths.
servers: [{url: ../..}]
security: [{token: []}]
tags: [{name: Respondents}, {name: Surveys}, {name: Sharing}, {name: Results}, {name: Planning}, {name: Access}]

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    id: {name: id, in: path, required: true, schema: &name {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"}, example: campus}
    format: {name: format, in: query, schema: {enum: [json, csv], default: json}}
    prevalence: {name: prevalence, in: query, schema: {type: number, minimum: 0, maximum: 1}, description: "The expected share of yes. By default the file's, or else 0.2."}
    margin: {name: margin, in: query, schema: {type: number, minimum: 0.001, maximum: 0.5}, description: "Half the width of the 95% interval wanted. By default the file's, or else 0.05."}
  requestBodies:
    file:
      required: true
      description: A survey file of up to 1 MB.
      content:
        application/toml:
          schema: {type: string}
          example: "id = 'exams'\ntitle = 'Exams'\n[[questions]]\nid = 'cheated'\ntext = 'Have you cheated?'\n"
  responses:
    problem:
      description: >
        400 invalid; 401 no valid token; 403 beyond the token, or the invitation refused; 404 no such
        thing; 409 what is stored forbids it; 410 closed; 413 too large; 429 and 503 try again later.
      headers:
        Retry-After: {schema: {type: integer}, description: "Seconds to wait, with 429 and 503."}
      content:
        application/problem+json:
          schema:
            type: object
            required: [title, status, detail]
            properties: {title: {type: string}, status: {type: integer}, detail: {type: string}, field: {type: string, description: The dotted path to the parameter or key at fault.}}
    status: {description: Where the survey stands., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
    page: {description: One self-contained page., content: {text/html: {}}}
    acknowledgement:
      description: The response is on disk, and counted once.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties: {status: {enum: [stored, already stored]}, completion_code: {type: string}, completion_url: {type: string}}
  schemas:
    Status:
      type: object
      required: [id, status, reports, epsilon, title, planned, opens, closes, experiment, series, wave, invite_only, invited, answered]
      additionalProperties: false
      properties:
        id: *name
        status: {enum: [draft, scheduled, open, closed]}
        reports: {type: integer}
        epsilon: {type: [number, "null"], description: "The most that one respondent spends. Null for a control arm, whose answers have no protection."}
        title: {type: string}
        planned: {type: [integer, "null"]}
        opens: &time {type: [string, "null"], format: date-time}
        closes: *time
        experiment: {type: [string, "null"]}
        series: {type: [string, "null"]}
        wave: {type: [string, "null"]}
        invite_only: {type: boolean}
        invited: {type: integer, description: "Without revoked batches. For an arm, those of the whole experiment if it has any."}
        answered: {type: integer, description: "How many invitations were used, or 0 while that is below min_group."}
    Rows:
      type: array
      items:
        type: object
        required: [question, option, group, "n", estimate, se, low, high, unbiased, interval]
        additionalProperties: false
        properties:
          question: {type: string}
          option: {type: string, description: '"yes" for a yes/no question, "mean" for a mean.'}
          group: {type: [string, "null"], description: Null for the whole sample.}
          "n": {type: [integer, "null"], description: Null where a withheld row's size would be an answer.}
          estimate: &figure {type: [number, "null"]}
          se: *figure
          low: *figure
          high: *figure
          unbiased: *figure
          interval: {type: string, description: "Whether it is exact, approximate, anytime-valid or set by the weighting."}
          kind: {enum: [estimate, difference, trend, test]}
          wave: {type: string, description: 'In a series: a wave, "2028 minus 2027", or the unit of a trend, as in "per year".'}
          p: *figure
          design_effect: *figure
          effective_n: *figure
          always_no: *figure
          least: *figure
          most: *figure
          pooled: *figure
          pooled_low: *figure
          pooled_high: *figure
          withheld: {enum: [too few reports, would reveal a smaller group, null], description: Why the row has no figure.}
    Token:
      type: object
      required: [id, name, read_only, survey, created, role, label]
      properties: {id: {type: string}, name: {type: string}, read_only: {type: boolean}, survey: {type: [string, "null"]}, created: {type: string, format: date}, role: {enum: [owner, editor, analyst, viewer]}, label: {type: [string, "null"]}}
    Sentences: {type: array, items: {type: string}}
    Labels: {type: object, additionalProperties: {type: string}, description: A label for each group.}
    Plan:
      type: object
      required: [rows, notes]
      properties:
        rows:
          type: array
          items:
            type: object
            required: [question, epsilon, variance, "n"]
            properties: {question: {type: string}, epsilon: {type: number}, variance: {type: number}, "n": {type: integer, description: Respondents needed.}}
        notes: &sentences {$ref: "#/components/schemas/Sentences"}

paths:
  /healthz:
    get:
      summary: Whether the store answers
      tags: [Respondents]
      security: []
      responses:
        "200": {description: It does., content: {application/json: {schema: {const: {status: ok}}}}}
        default: &problem {$ref: "#/components/responses/problem"}
  /api/v1/openapi.yaml:
    get:
      summary: This file
      tags: [Access]
      security: []
      responses: {"200": {description: OpenAPI 3.1., content: {application/yaml: {}}}, default: *problem}
  /api/v1/surveys:
    get:
      summary: List the surveys that the token covers
      tags: [Surveys]
      responses:
        "200": {description: By id., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Status"}}}}}
        default: *problem
    post:
      summary: Create a survey, as a draft
      tags: [Surveys]
      requestBody: &file {$ref: "#/components/requestBodies/file"}
      responses: {"201": {$ref: "#/components/responses/status"}, default: *problem}
  /api/v1/surveys/{id}:
    parameters: &id [{$ref: "#/components/parameters/id"}]
    get:
      summary: The public definition, which is all that a device learns. A draft has none
      tags: [Respondents]
      security: []
      responses:
        "200":
          description: Questions, options and exact coins.
          content:
            application/json:
              schema:
                type: object
                required: [id, title, design, questions, mechanisms, groups, epsilon, report_bytes, status, invite_only]
                properties:
                  design: {type: string, description: "The fingerprint of questions, options and coins."}
                  questions: {type: array, items: {type: object, required: [id, type, text, options]}}
                  mechanisms: {type: array, items: {type: object, required: [kind, questions]}}
                  report_bytes: {type: integer, description: The length that responses are padded to.}
        default: *problem
    delete:
      summary: Delete the survey, its counts and its own tokens, for good
      description: &erasure The reply has the header Twocoin-Erasure, with the value "pending", if erasing from the disk has to wait.
      tags: [Surveys]
      responses: &gone {"204": {description: Done.}, default: *problem}
  /api/v1/surveys/{id}/reports:
    parameters: *id
    post:
      summary: Send one randomized response. Sending it again is safe
      tags: [Respondents]
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - type: object
                  required: [id, design, answers]
                  properties:
                    id: {type: string, pattern: "^[0-9a-f]{32}$"}
                    design: {type: string}
                    groups: {$ref: "#/components/schemas/Labels"}
                    invitation: {type: string}
                    answers: {type: object, additionalProperties: {type: [string, array], items: {type: string}}}
                - type: object
                  required: [sealed]
                  properties:
                    sealed: {type: string, contentEncoding: base64, description: "Such a response, encrypted by HPKE to the definition's sealing_key."}
      responses: {"200": {$ref: "#/components/responses/acknowledgement"}, "201": {$ref: "#/components/responses/acknowledgement"}, default: *problem}
  /api/v1/surveys/{id}/status:
    parameters: *id
    get:
      summary: The status, schedule and progress
      tags: [Surveys]
      responses: &status {"200": {$ref: "#/components/responses/status"}, default: *problem}
  /api/v1/surveys/{id}/file:
    parameters: *id
    get:
      summary: The survey's file
      tags: [Surveys]
      responses: {"200": {description: As it was saved., content: {application/toml: {}}}, default: *problem}
    put:
      summary: Replace the file. After the first response only wording and settings can change, and an option can only be respelled
      tags: [Surveys]
      parameters:
        - {name: reword, in: query, schema: {type: boolean, default: false}, description: Confirm new wording of questions that people have answered. Results then say so.}
      requestBody: *file
      responses: *status
  /api/v1/surveys/{id}/schedule:
    parameters: *id
    put:
      summary: Set both times, each with its offset from UTC. One that is left out is removed
      tags: [Surveys]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, additionalProperties: false, properties: {opens: *time, closes: *time}}}}
      responses: *status
  /api/v1/surveys/{id}/open:
    parameters: *id
    post: {summary: Take responses within the schedule. Charges the budget that the survey names, tags: [Surveys], responses: *status}
  /api/v1/surveys/{id}/close:
    parameters: *id
    post: {summary: Stop taking responses and erase the order that they came in, description: *erasure, tags: [Surveys], responses: *status}
  /api/v1/surveys/{id}/copy:
    parameters: *id
    post:
      summary: Make a draft with the same questions and exactly the same coins
      tags: [Surveys]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id]
              additionalProperties: false
              properties: {id: *name, wave: {type: [string, "null"], description: Its wave in the series. By default its id.}}
            example: {id: campus-2028}
      responses: {"201": {$ref: "#/components/responses/status"}, default: *problem}
  /api/v1/surveys/{id}/preview:
    parameters: *id
    get: {summary: The respondent's page in a mode that sends nothing, tags: [Surveys], responses: &page {"200": {$ref: "#/components/responses/page"}, default: *problem}}
  /api/v1/surveys/{id}/ethics.html:
    parameters: *id
    get: {summary: The survey's privacy set out for an ethics board, tags: [Planning], responses: *page}
  /api/v1/surveys/{id}/links:
    parameters: *id
    get:
      summary: The link and the embedding tag for each combination of groups
      tags: [Sharing]
      parameters: [&format {$ref: "#/components/parameters/format"}]
      responses:
        "200":
          description: One row for a survey without groups.
          content:
            text/csv: {}
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [groups, link, experiment_link, tablet_link, embed]
                  properties: {groups: {$ref: "#/components/schemas/Labels"}, link: {type: string}, experiment_link: {type: [string, "null"]}, tablet_link: {type: [string, "null"]}, embed: {type: string}}
        default: *problem
  /api/v1/surveys/{id}/qr.{kind}:
    parameters: *id
    get:
      summary: A link's QR code
      tags: [Sharing]
      parameters:
        - {name: kind, in: path, required: true, schema: {enum: [svg, png]}}
        - {name: groups, in: query, style: form, explode: true, schema: {$ref: "#/components/schemas/Labels"}}
        - {name: link.to, in: query, schema: {enum: [survey, experiment], default: survey}}
      responses: {"200": {description: The image., content: {image/svg+xml: {}, image/png: {}}}, default: *problem}
  /api/v1/surveys/{id}/form.js:
    parameters: *id
    get:
      summary: The script that writes noisy answers into another platform's form
      tags: [Sharing]
      responses: {"200": {description: It needs no collector., content: {text/javascript: {}}}, default: *problem}
  /api/v1/surveys/{id}/invitations:
    parameters: *id
    get:
      summary: List the batches of invitations. The id may also name an experiment
      tags: [Sharing]
      parameters:
        - &whole {name: arms, in: query, schema: {type: boolean, default: false}, description: Let the survey's id stand for its whole experiment.}
      responses:
        "200":
          description: Oldest first. How much of a batch was used is never told.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [batch, made, invitations, status]
                  additionalProperties: false
                  properties: {batch: {type: integer}, made: {type: [string, "null"], format: date}, invitations: {type: integer}, status: {enum: [live, revoked]}}
        default: *problem
    post:
      summary: Make a batch of single-use links. The id may also name an experiment
      description: The links are shown once. They work when the whole reply has been sent, and open links then stop working.
      tags: [Sharing]
      parameters: [*format, *whole, {name: encoding, in: query, schema: {type: string}, description: "That of a CSV list, such as cp1252. By default it is detected."}]
      requestBody:
        required: true
        content:
          text/csv: {schema: {type: string, description: "A row a person, with a column for each group."}}
          application/json:
            schema:
              type: object
              required: [count]
              additionalProperties: false
              properties: {count: {type: integer, minimum: 1, maximum: 1000000}, groups: {$ref: "#/components/schemas/Labels"}}
      responses:
        "201":
          description: Each person's row with a link. Only JSON carries the warnings.
          headers:
            Location: {schema: {type: string}, description: Where to revoke this batch.}
          content:
            text/csv: {}
            application/json:
              schema:
                type: object
                required: [batch, rows, warnings, notes]
                properties: {batch: {type: integer}, rows: {type: array, items: {type: object, required: [link]}}, warnings: *sentences, notes: *sentences}
        default: *problem
  /api/v1/surveys/{id}/invitations/{batch}:
    parameters: *id
    delete:
      summary: Revoke a batch. Its answers still count, and the open link stays shut
      tags: [Sharing]
      parameters: [{name: batch, in: path, required: true, schema: {type: integer, minimum: 1}}, *whole]
      responses: {"204": {description: Its links no longer work.}, default: *problem}
  /api/v1/surveys/{id}/estimates:
    parameters: *id
    get:
      summary: Result rows. The id may also name an experiment or a series
      tags: [Results]
      parameters: [*format, ANALYSIS]
      responses:
        "200": {description: A row for each share and mean., content: {application/json: {schema: {$ref: "#/components/schemas/Rows"}}, text/csv: {}}}
        default: *problem
  /api/v1/surveys/{id}/results:
    parameters: *id
    get:
      summary: The same rows, with the warnings and notes that go with them
      tags: [Results]
      parameters: [ANALYSIS]
      responses:
        "200":
          description: Warnings cast doubt on figures. Notes say how to read them.
          content:
            application/json:
              schema: {type: object, required: [rows, warnings, notes], properties: {rows: {$ref: "#/components/schemas/Rows"}, warnings: *sentences, notes: *sentences}}
        default: *problem
  /api/v1/surveys/{id}/shared-results:
    parameters: *id
    post:
      summary: Store a closed survey's results for viewers. Sharing again shows the same ones
      description: A viewer's token then gets them from estimates, results and report.html, with this `by` or none.
      tags: [Results]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                by: {type: [string, "null"], description: The one group or direct question to split them by.}
                unweighted: {type: boolean, description: Leave out the sampling plan.}
      responses:
        "200":
          description: What is shared.
          content:
            application/json:
              schema: {type: object, required: [day, responses, by, unweighted], properties: {day: {type: string, format: date}, responses: {type: integer}, by: {type: [string, "null"]}, unweighted: {type: boolean}}}
        default: *problem
    delete: {summary: Hide the shared results until the survey is shared again, tags: [Results], responses: *gone}
  /api/v1/surveys/{id}/model:
    parameters: *id
    get:
      summary: A regression, whose outcome and terms are names from the survey, with its warnings and notes
      description: A token that cannot export small groups gets 403 where the breakdown by all the terms would hide a row.
      tags: [Results]
      parameters: [MODEL, LEVEL, BUSY]
      responses:
        "200":
          description: A row for each term, prediction or cluster. One that gets no figure says why in withheld.
          content:
            application/json:
              schema: {type: object, required: [rows, warnings, notes], properties: {rows: &table {type: array, items: {type: object}}, warnings: *sentences, notes: *sentences}}
        default: *problem
  /api/v1/surveys/{id}/model-table:
    parameters: *id
    get:
      summary: The same rows alone, as a file
      tags: [Results]
      parameters: [*format, MODEL, LEVEL, BUSY]
      responses:
        "200": {description: The model's table., content: {application/json: {schema: *table}, text/csv: {}}}
        default: *problem
  /api/v1/surveys/{id}/report.html:
    parameters: *id
    get:
      summary: Findings in plain sentences, plots, tables and a methods paragraph
      tags: [Results]
      parameters: [ANALYSIS, MODEL, {name: question, in: query, description: "Show only these questions, in this order.", schema: {type: array, items: {type: string}}}]
      responses: *page
  /api/v1/surveys/{id}/export:
    parameters: *id
    get:
      summary: The noisy responses, sorted so that their order of arrival is lost
      tags: [Results]
      parameters: [*format, ARMS, WAVES, BUSY]
      responses:
        "200": {description: A row for each response., content: {application/json: {schema: {type: array, items: {type: object, additionalProperties: {type: string}}}}, text/csv: {}}}
        default: *problem
  /api/v1/surveys/{id}/export.db:
    parameters: *id
    get:
      summary: The same responses and their codebook, as one SQLite file
      tags: [Results]
      parameters: [ARMS, WAVES, BUSY]
      responses: {"200": {description: A database., content: {application/vnd.sqlite3: {}}}, default: *problem}
  /api/v1/surveys/{id}/export.xlsx:
    parameters: *id
    get:
      summary: The same responses and their codebook, as an Excel workbook
      tags: [Results]
      parameters: [ARMS, WAVES, BUSY]
      responses: {"200": {description: A file., content: {application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: {}}}, default: *problem}
  /api/v1/surveys/{id}/export.dta:
    parameters: *id
    get:
      summary: The same responses, as a labelled Stata file
      tags: [Results]
      parameters: [ARMS, WAVES, BUSY]
      responses: {"200": {description: A file., content: {application/x-stata-dta: {}}}, default: *problem}
  /api/v1/surveys/{id}/export.sav:
    parameters: *id
    get:
      summary: The same responses, as a labelled SPSS file
      tags: [Results]
      parameters: [ARMS, WAVES, BUSY]
      responses: {"200": {description: A file., content: {application/x-spss-sav: {}}}, default: *problem}
  /api/v1/surveys/{id}/export.zip:
    parameters: *id
    get:
      summary: A replication package, with the figures and an R script that checks them
      tags: [Results]
      parameters: [ARMS, WAVES, BUSY]
      responses: {"200": {description: A file., content: {application/zip: {}}}, default: *problem}
  /api/v1/surveys/{id}/codebook:
    parameters: *id
    get:
      summary: The wording, the labels and the two chances of each column of the export
      tags: [Results]
      parameters: [*format, ARMS, WAVES]
      responses:
        "200": {description: A row a column., content: {application/json: {schema: {type: array, items: {type: object, required: [survey, name, kind, wording, labels, chance_if_true, chance_if_false]}}}, text/csv: {}}}
        default: *problem
  /api/v1/check:
    post:
      summary: Check a file, and tell its privacy and the respondents that it needs. Stores nothing
      tags: [Planning]
      parameters: [&prevalence {$ref: "#/components/parameters/prevalence"}, &margin {$ref: "#/components/parameters/margin"}]
      requestBody: *file
      responses: {"200": {description: A row a question., content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}, default: *problem}
  /api/v1/tune:
    post:
      summary: Choose the coins that need the fewest respondents within the budget. Stores nothing
      tags: [Planning]
      parameters: [*prevalence, *margin, {name: budget, in: query, schema: {type: number, minimum: 0.001, maximum: 10}, description: By default the file's.}]
      requestBody: *file
      responses:
        "200":
          description: The plan, and the tuned file as `source`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan", required: [source], properties: {source: {type: string}}}}}
        default: *problem
  /api/v1/simulation:
    get:
      summary: How one pair of coins performs over many simulated surveys
      tags: [Planning]
      parameters:
        - {name: truth, in: query, schema: {type: number, minimum: 0.01, maximum: 0.99, default: 0.6}}
        - {name: "yes", in: query, schema: {type: number, minimum: 0.01, maximum: 0.99, default: 0.5}}
        - *prevalence
        - {name: "n", in: query, schema: {type: integer, minimum: 10, maximum: 1000000, default: 1000}}
        - {name: runs, in: query, schema: {type: integer, minimum: 1, maximum: 100000, default: 20000}}
        - {name: seed, in: query, schema: {type: integer, minimum: 0, default: 0}}
      responses:
        "200":
          description: One row.
          content:
            application/json:
              schema: {type: array, items: {type: object, required: [truth, "yes", epsilon, "n", prevalence, mean, bias, rmse, coverage, width], additionalProperties: {type: number}}}
        default: *problem
  /api/v1/budgets:
    get:
      summary: The yearly privacy budgets and their charges
      tags: [Planning]
      responses:
        "200":
          description: "`remaining` is the epsilon left for this year."
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [name, epsilon, delta, remaining, charges]
                  properties: {remaining: {type: number}, charges: {type: array, items: {type: object, required: [day, purpose, epsilon, delta]}}}
        default: *problem
  /api/v1/tokens:
    get:
      summary: List the tokens. Only for an owner
      tags: [Access]
      responses: {"200": {description: Without their secrets., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Token"}}}}}, default: *problem}
    post:
      summary: Create a token
      description: Without editor, analyst or read_only it is an owner's, which cannot have a survey.
      tags: [Access]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                name: {type: string, maxLength: 200}
                editor: {type: boolean, description: It reads and changes one survey.}
                analyst: {type: boolean, description: "It analyses and exports, and changes nothing."}
                read_only: {type: boolean, description: "It is a viewer, and reads only shared results."}
                survey: {type: [string, "null"]}
                label: {type: [string, "null"], description: "A viewer's one row, such as team=North."}
      responses:
        "201": {description: Its secret is shown this once., content: {application/json: {schema: {$ref: "#/components/schemas/Token", required: [token, in_words], properties: {token: {type: string}, in_words: {type: string}}}}}}
        default: *problem
  /api/v1/tokens/{token_id}:
    delete:
      summary: Revoke a token and end its sessions. The last owner's token is refused
      tags: [Access]
      parameters: [{name: token_id, in: path, required: true, schema: {type: string, pattern: "^[0-9a-f]{8}$"}}]
      responses: *gone
