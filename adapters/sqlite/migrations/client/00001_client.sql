-- Times are Unix milliseconds, and NULL for none. Durations are nanoseconds.

-- +goose Up
CREATE TABLE records (
    key            TEXT    NOT NULL PRIMARY KEY,
    id             TEXT    NOT NULL, -- empty until the server has answered
    name           TEXT    NOT NULL,
    url            TEXT    NOT NULL,
    status         TEXT    NOT NULL,
    refresh_before INTEGER,
    cursor         TEXT    NOT NULL,
    truncated      INTEGER NOT NULL,
    lifetime       INTEGER NOT NULL,
    max_age        INTEGER,
    refreshed      INTEGER,
    renewing       INTEGER NOT NULL,
    moves          INTEGER NOT NULL,
    arguments      BLOB,
    event          TEXT    NOT NULL, -- the catalog's entry, down to payload_schema
    description    TEXT    NOT NULL,
    delivery       TEXT    NOT NULL, -- a JSON array
    input_schema   BLOB,
    payload_schema BLOB,
    -- A row that moves between pages can leave a copy behind. A page of padding pushes the secret to
    -- an overflow page, which never moves, and which secure_delete zeroes when the row goes.
    padding        BLOB    NOT NULL DEFAULT (zeroblob(4096)),
    secret         TEXT    NOT NULL
) STRICT;
CREATE INDEX records_by_id ON records (id, key);
