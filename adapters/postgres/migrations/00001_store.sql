-- Text is bytea, which takes NUL and invalid UTF-8 and sorts by bytes. Times are Unix milliseconds, and
-- NULL for none. A Discord id is stored as the bigint with the same bits.

-- +goose Up
SET LOCAL idle_in_transaction_session_timeout = '3s';

CREATE TABLE earshot_log (
    one            boolean PRIMARY KEY DEFAULT true CHECK (one),
    id             bigint NOT NULL,
    floor_position bigint NOT NULL DEFAULT 0,
    floor_check    bigint NOT NULL DEFAULT 0,
    age_floor      bigint,
    gaps           bigint NOT NULL DEFAULT 0 -- how many of the entries are gaps
);
INSERT INTO earshot_log (id) VALUES (hashtextextended(gen_random_uuid()::text, 0));

CREATE TABLE earshot_entries (
    position    bigint PRIMARY KEY,
    check_value bigint NOT NULL,
    event_id    bytea  NOT NULL, -- empty for a gap
    name        bytea  NOT NULL,
    time        bigint,
    source      bytea  NOT NULL,
    data        bytea,
    recorded    bigint
);
CREATE UNIQUE INDEX earshot_entries_by_event ON earshot_entries (event_id) WHERE event_id <> '';
CREATE INDEX earshot_entries_by_source ON earshot_entries (source, time) WHERE source <> '';

-- How many entries each source holds; the row with the empty source is their sum.
CREATE TABLE earshot_sources (
    source bytea  PRIMARY KEY,
    held   bigint NOT NULL
);

CREATE TABLE earshot_identity (
    one   boolean PRIMARY KEY DEFAULT true CHECK (one),
    bot   bigint NOT NULL,
    owner bytea  NOT NULL
);

CREATE TABLE earshot_subscriptions (
    id               bytea  PRIMARY KEY,
    owner            bytea  NOT NULL,
    grant_id         bytea  NOT NULL,
    name             bytea  NOT NULL,
    arguments        bytea,
    url              bytea  NOT NULL,
    state            bytea  NOT NULL,
    cause            bytea  NOT NULL,
    dialect          bytea  NOT NULL,
    began            bigint,
    expires          bigint,
    refreshes        bigint NOT NULL,
    secret           bytea  NOT NULL,
    old_secret       bytea  NOT NULL,
    old_secret_until bigint,
    salt             bytea  NOT NULL,
    start            bigint NOT NULL,
    reported         bigint NOT NULL,
    done_position    bigint NOT NULL,
    done_check       bigint NOT NULL,
    lost_position    bigint NOT NULL,
    lost_check       bigint NOT NULL,
    told             bigint NOT NULL,
    refused          bigint NOT NULL,
    last_delivery    bigint,
    last_error       bytea  NOT NULL,
    failed_since     bigint,
    earlier_after    bigint NOT NULL,
    earlier_through  bigint NOT NULL
);

CREATE TABLE earshot_give_ups (
    position     bigint NOT NULL,
    subscription bytea  NOT NULL,
    event_id     bytea  NOT NULL,
    reason       bytea  NOT NULL,
    status       bigint NOT NULL,
    time         bigint,
    PRIMARY KEY (position, subscription)
);

CREATE TABLE earshot_marks (
    scope        bytea  NOT NULL,
    conversation bigint NOT NULL,
    last         bigint NOT NULL,
    confirmed    bigint,
    PRIMARY KEY (scope, conversation)
);

CREATE TABLE earshot_replies (
    event_id  bytea   PRIMARY KEY,
    position  bigint  NOT NULL,
    channel   bigint  NOT NULL,
    message   bigint  NOT NULL,
    text      bytea   NOT NULL,
    created   bigint,
    unsettled boolean NOT NULL -- a part is sending or uncertain
);
CREATE INDEX earshot_replies_unsettled ON earshot_replies (position) WHERE unsettled;
CREATE INDEX earshot_replies_settled ON earshot_replies (position) WHERE NOT unsettled;

CREATE TABLE earshot_reply_parts (
    event_id   bytea   NOT NULL REFERENCES earshot_replies ON DELETE CASCADE,
    number     bigint  NOT NULL,
    text       bytea   NOT NULL,
    nonce      bytea   NOT NULL,
    state      bytea   NOT NULL,
    worker     bytea   NOT NULL,
    deadline   bigint,
    message    bigint  NOT NULL,
    reconciled boolean NOT NULL,
    reason     bytea   NOT NULL,
    PRIMARY KEY (event_id, number)
);

CREATE TABLE earshot_documents (
    name    bytea PRIMARY KEY,
    content bytea NOT NULL
);

-- Counts the changes of subscriptions and documents, for a worker that has missed a notification.
CREATE TABLE earshot_changes (
    one   boolean PRIMARY KEY DEFAULT true CHECK (one),
    count bigint NOT NULL DEFAULT 0
);
INSERT INTO earshot_changes DEFAULT VALUES;

-- UNIQUE makes term a key. So a new term waits for the writes that hold FOR KEY SHARE, and a renewal,
-- which changes no key, does not.
CREATE TABLE earshot_lease (
    one     boolean     PRIMARY KEY DEFAULT true CHECK (one),
    term    bigint      NOT NULL DEFAULT 0 UNIQUE,
    worker  bytea       NOT NULL DEFAULT '',
    expires timestamptz NOT NULL DEFAULT '-infinity',
    server  timestamptz -- when the server that gave the term was started
);
INSERT INTO earshot_lease DEFAULT VALUES;

-- It raises an error, so that the statements sent along with it do not run.
-- +goose StatementBegin
CREATE FUNCTION earshot_fence(claimed bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM earshot_lease WHERE term = claimed AND expires > clock_timestamp() AND server = pg_postmaster_start_time() FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE 'term % does not hold the lease', claimed USING ERRCODE = 'EA001';
    END IF;
END
$$;
-- +goose StatementEnd

CREATE TABLE earshot_workers (
    worker  bytea       PRIMARY KEY,
    expires timestamptz NOT NULL
);
