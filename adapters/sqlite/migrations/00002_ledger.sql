-- An entry is known by its event and its key. The tables have new names, so that a worker of format 1
-- that still has the file open fails, and cannot take a post for the reply.

-- +goose Up
CREATE TABLE ledger (
    event_id  TEXT    NOT NULL, -- empty if it answers nothing
    key       TEXT    NOT NULL DEFAULT '', -- empty for the reply
    kind      TEXT    NOT NULL DEFAULT '', -- empty for the reply
    position  INTEGER NOT NULL,
    channel   TEXT    NOT NULL,
    message   TEXT    NOT NULL,
    text      TEXT    NOT NULL,
    created   INTEGER,
    files     BLOB,
    choices   BLOB,
    token     TEXT    NOT NULL DEFAULT '',
    expires   INTEGER,
    outcome   TEXT    NOT NULL DEFAULT '',
    choice    INTEGER NOT NULL DEFAULT 0,
    due       INTEGER,
    unsettled INTEGER NOT NULL, -- a part is sending or uncertain
    kept      INTEGER NOT NULL, -- cleanup must leave it
    PRIMARY KEY (event_id, key)
) STRICT;
CREATE INDEX ledger_unsettled ON ledger (position, created, key, event_id) WHERE unsettled = 1;
CREATE INDEX ledger_unsettled_replies ON ledger (key, position) WHERE unsettled = 1;
CREATE INDEX ledger_prunable ON ledger (position) WHERE kept = 0 AND event_id <> '';
CREATE INDEX ledger_prunable_unprompted ON ledger (event_id, coalesce(created, 0)) WHERE kept = 0 AND event_id = '';
CREATE INDEX ledger_by_kind_of_event ON ledger (event_id, kind) WHERE kind <> '';
CREATE INDEX ledger_by_kind ON ledger (kind, created) WHERE kind <> '';
CREATE INDEX ledger_by_token ON ledger (token) WHERE token <> '';
CREATE INDEX ledger_by_due ON ledger (due) WHERE due IS NOT NULL;

CREATE TABLE ledger_parts (
    event_id   TEXT    NOT NULL,
    key        TEXT    NOT NULL,
    number     INTEGER NOT NULL,
    text       TEXT    NOT NULL,
    nonce      TEXT    NOT NULL,
    state      TEXT    NOT NULL,
    worker     TEXT    NOT NULL,
    deadline   INTEGER,
    message    TEXT    NOT NULL,
    reconciled INTEGER NOT NULL,
    reason     TEXT    NOT NULL,
    released   INTEGER NOT NULL,
    PRIMARY KEY (event_id, key, number),
    FOREIGN KEY (event_id, key) REFERENCES ledger ON DELETE CASCADE
) STRICT;
CREATE INDEX ledger_parts_by_message ON ledger_parts (message) WHERE message <> '0';

INSERT INTO ledger (event_id, position, channel, message, text, created, unsettled, kept)
    SELECT event_id, position, channel, message, text, created, unsettled, unsettled FROM replies;
INSERT INTO ledger_parts
    SELECT event_id, '', number, text, nonce, state, worker, deadline, message, reconciled, reason,
        state = 'pending' AND reason = 'the operator allowed another try'
    FROM reply_parts;
DROP TABLE reply_parts;
DROP TABLE replies;
