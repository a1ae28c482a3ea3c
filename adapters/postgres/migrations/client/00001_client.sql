-- Text is bytea, which takes NUL and invalid UTF-8 and sorts by bytes. Times are Unix milliseconds, and
-- NULL for none. Durations are nanoseconds.

-- +goose Up
SET LOCAL idle_in_transaction_session_timeout = '3s';

CREATE TABLE earshot_client_records (
    key            bytea   NOT NULL,
    id             bytea   NOT NULL, -- empty until the server has answered
    name           bytea   NOT NULL,
    url            bytea   NOT NULL,
    status         bytea   NOT NULL,
    refresh_before bigint,
    cursor         bytea   NOT NULL,
    truncated      boolean NOT NULL,
    lifetime       bigint  NOT NULL,
    max_age        bigint,
    refreshed      bigint,
    renewing       boolean NOT NULL,
    moves          bigint  NOT NULL,
    arguments      bytea,
    event          bytea   NOT NULL, -- the catalog's entry, down to payload_schema
    description    bytea   NOT NULL,
    delivery       bytea   NOT NULL, -- a JSON array
    input_schema   bytea,
    payload_schema bytea,
    secret         bytea   NOT NULL,
    -- A B-tree refuses values over about 2,700 bytes, and neither a key nor a server's id has a limit.
    digest         bytea   PRIMARY KEY GENERATED ALWAYS AS (sha256(key)) STORED
);
CREATE INDEX earshot_client_records_by_id ON earshot_client_records USING hash (id);
