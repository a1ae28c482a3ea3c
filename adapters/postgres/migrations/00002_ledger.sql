-- An entry is known by its event and its key. A worker of format 1 would take a post for the reply, so
-- none may be running. The tables have new names, so that one that was only frozen fails when it wakes.

-- +goose Up
SET LOCAL idle_in_transaction_session_timeout = '3s';

-- +goose StatementBegin
DO $$
BEGIN
    IF EXISTS (SELECT FROM earshot_workers WHERE expires > clock_timestamp()) THEN
        RAISE 'a worker of an earlier version is using the database, which cannot be upgraded until all of those have stopped'
            USING ERRCODE = 'object_in_use';
    END IF;
END
$$;
-- +goose StatementEnd

ALTER TABLE earshot_replies RENAME TO earshot_ledger;
ALTER TABLE earshot_reply_parts RENAME TO earshot_ledger_parts;
ALTER TABLE earshot_ledger_parts DROP CONSTRAINT earshot_reply_parts_event_id_fkey, DROP CONSTRAINT earshot_reply_parts_pkey;
ALTER TABLE earshot_ledger DROP CONSTRAINT earshot_replies_pkey;
DROP INDEX earshot_replies_unsettled, earshot_replies_settled;

-- Constant defaults rewrite no row.
ALTER TABLE earshot_ledger
    ADD key     bytea   NOT NULL DEFAULT '', -- empty for the reply
    ADD kind    bytea   NOT NULL DEFAULT '', -- empty for the reply
    ADD files   bytea,
    ADD choices bytea,
    ADD token   bytea   NOT NULL DEFAULT '',
    ADD expires bigint,
    ADD outcome bytea   NOT NULL DEFAULT '',
    ADD choice  bigint  NOT NULL DEFAULT 0,
    ADD due     bigint,
    ADD kept    boolean NOT NULL DEFAULT false; -- cleanup must leave it
ALTER TABLE earshot_ledger_parts
    ADD key      bytea   NOT NULL DEFAULT '',
    ADD released boolean NOT NULL DEFAULT false;

UPDATE earshot_ledger SET kept = true WHERE unsettled;
UPDATE earshot_ledger_parts SET released = true WHERE state = 'pending' AND reason = 'the operator allowed another try';

ALTER TABLE earshot_ledger ADD PRIMARY KEY (event_id, key);
ALTER TABLE earshot_ledger_parts
    ADD PRIMARY KEY (event_id, key, number),
    ADD FOREIGN KEY (event_id, key) REFERENCES earshot_ledger ON DELETE CASCADE;

CREATE INDEX earshot_ledger_unsettled ON earshot_ledger (key, position) WHERE unsettled;
CREATE INDEX earshot_ledger_prunable ON earshot_ledger (position) WHERE NOT kept AND event_id <> '';
CREATE INDEX earshot_ledger_prunable_unprompted ON earshot_ledger (coalesce(created, 0)) WHERE NOT kept AND event_id = '';
-- Only one of these two suits each count of a quota, so a plan that was made for a small table cannot pick the other.
CREATE INDEX earshot_ledger_by_kind_of_event ON earshot_ledger (event_id, kind) WHERE kind <> '';
CREATE INDEX earshot_ledger_by_kind ON earshot_ledger (kind, created) WHERE kind > '' AND created IS NOT NULL;
CREATE INDEX earshot_ledger_by_token ON earshot_ledger (token) WHERE token <> '';
CREATE INDEX earshot_ledger_by_due ON earshot_ledger (due) WHERE due IS NOT NULL;
CREATE INDEX earshot_ledger_parts_by_message ON earshot_ledger_parts (message) WHERE message <> 0;
