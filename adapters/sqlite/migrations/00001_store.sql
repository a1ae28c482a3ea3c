-- Times are Unix milliseconds, and NULL for none. Discord ids are decimal text, since they may exceed
-- a signed 64-bit integer.

-- +goose Up
CREATE TABLE log (
    only           INTEGER PRIMARY KEY CHECK (only = 1),
    id             INTEGER NOT NULL,
    floor_position INTEGER NOT NULL DEFAULT 0,
    floor_check    INTEGER NOT NULL DEFAULT 0,
    age_floor      INTEGER,
    gaps           INTEGER NOT NULL DEFAULT 0 -- how many of the entries are gaps
) STRICT;
INSERT INTO log (only, id) VALUES (1, random());

CREATE TABLE entries (
    position    INTEGER PRIMARY KEY,
    check_value INTEGER NOT NULL,
    event_id    TEXT    NOT NULL, -- empty for a gap
    name        TEXT    NOT NULL,
    time        INTEGER,
    source      TEXT    NOT NULL,
    data        BLOB,
    recorded    INTEGER
) STRICT;
CREATE UNIQUE INDEX entries_by_event ON entries (event_id) WHERE event_id <> '';
CREATE INDEX entries_by_source ON entries (source, time) WHERE source <> '';

-- +goose StatementBegin
CREATE TRIGGER count_gap AFTER INSERT ON entries WHEN new.event_id = '' BEGIN
    UPDATE log SET gaps = gaps + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER uncount_gap AFTER DELETE ON entries WHEN old.event_id = '' BEGIN
    UPDATE log SET gaps = gaps - 1;
END;
-- +goose StatementEnd

-- How many entries each source holds; the row with the empty source is their sum.
CREATE TABLE sources (
    source TEXT PRIMARY KEY,
    held   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER count_source AFTER INSERT ON entries WHEN new.source <> '' BEGIN
    INSERT INTO sources VALUES (new.source, 1), ('', 1) ON CONFLICT DO UPDATE SET held = held + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER uncount_source AFTER DELETE ON entries WHEN old.source <> '' BEGIN
    UPDATE sources SET held = held - 1 WHERE source IN (old.source, '');
    DELETE FROM sources WHERE source = old.source AND held = 0;
END;
-- +goose StatementEnd

CREATE TABLE identity (
    only  INTEGER PRIMARY KEY CHECK (only = 1),
    bot   TEXT NOT NULL,
    owner TEXT NOT NULL
) STRICT;

CREATE TABLE subscriptions (
    id               TEXT PRIMARY KEY,
    owner            TEXT    NOT NULL,
    grant_id         TEXT    NOT NULL,
    name             TEXT    NOT NULL,
    arguments        BLOB,
    url              TEXT    NOT NULL,
    state            TEXT    NOT NULL,
    cause            TEXT    NOT NULL,
    dialect          TEXT    NOT NULL,
    began            INTEGER,
    expires          INTEGER,
    refreshes        INTEGER NOT NULL,
    secret           TEXT    NOT NULL,
    old_secret       TEXT    NOT NULL,
    old_secret_until INTEGER,
    salt             TEXT    NOT NULL,
    start            INTEGER NOT NULL,
    reported         INTEGER NOT NULL,
    done_position    INTEGER NOT NULL,
    done_check       INTEGER NOT NULL,
    lost_position    INTEGER NOT NULL,
    lost_check       INTEGER NOT NULL,
    told             INTEGER NOT NULL,
    refused          INTEGER NOT NULL,
    last_delivery    INTEGER,
    last_error       TEXT    NOT NULL,
    failed_since     INTEGER,
    earlier_after    INTEGER NOT NULL,
    earlier_through  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE give_ups (
    position     INTEGER NOT NULL,
    subscription TEXT    NOT NULL,
    event_id     TEXT    NOT NULL,
    reason       TEXT    NOT NULL,
    status       INTEGER NOT NULL,
    time         INTEGER,
    PRIMARY KEY (position, subscription)
) STRICT, WITHOUT ROWID;

CREATE TABLE marks (
    scope        TEXT NOT NULL,
    conversation TEXT NOT NULL,
    last         TEXT NOT NULL,
    confirmed    INTEGER,
    PRIMARY KEY (scope, conversation)
) STRICT, WITHOUT ROWID;

CREATE TABLE replies (
    event_id  TEXT PRIMARY KEY,
    position  INTEGER NOT NULL,
    channel   TEXT    NOT NULL,
    message   TEXT    NOT NULL,
    text      TEXT    NOT NULL,
    created   INTEGER,
    unsettled INTEGER NOT NULL -- a part is sending or uncertain
) STRICT;
CREATE INDEX replies_by_state ON replies (unsettled, position);

CREATE TABLE reply_parts (
    event_id   TEXT    NOT NULL REFERENCES replies ON DELETE CASCADE,
    number     INTEGER NOT NULL,
    text       TEXT    NOT NULL,
    nonce      TEXT    NOT NULL,
    state      TEXT    NOT NULL,
    worker     TEXT    NOT NULL,
    deadline   INTEGER,
    message    TEXT    NOT NULL,
    reconciled INTEGER NOT NULL,
    reason     TEXT    NOT NULL,
    PRIMARY KEY (event_id, number)
) STRICT;

CREATE TABLE documents (
    name    TEXT PRIMARY KEY,
    content BLOB NOT NULL
) STRICT;
