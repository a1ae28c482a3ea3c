-- A subscriber's store as format 1 wrote it. Later formats must open it, so it never changes.

PRAGMA application_id = 0x45415243;

CREATE TABLE goose_db_version (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    version_id INTEGER NOT NULL,
    is_applied INTEGER NOT NULL,
    tstamp     TIMESTAMP DEFAULT (datetime('now'))
);
INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, 1), (1, 1);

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

INSERT INTO records VALUES
    ('a', 'sub', 'note', 'https://example.com/hook', 'active', 2000, 'c1', 1, 9223372036854775807, 0, 1000, 1, 3,
     CAST('{"n":1}' AS BLOB), 'note', 'A note.', '["webhook"]', CAST('{}' AS BLOB), CAST('true' AS BLOB), zeroblob(4096), 'whsec_a'),
    ('b', '', 'note', '', 'pending', NULL, '', 0, 0, NULL, NULL, 0, 0, NULL, '', '', 'null', NULL, NULL, zeroblob(4096), 'whsec_b');
