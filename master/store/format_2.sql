-- From format 1 to format 2. A reader applies this in memory each time that it opens an older
-- store, so nothing here may read or rewrite a table that grows with the trials.

ALTER TABLE _store ADD COLUMN created_format INTEGER NOT NULL DEFAULT 1;
-- From `wfhps extend`. NULL where the experiment's own holds.
ALTER TABLE _store ADD COLUMN budget INTEGER;

-- Trials up to the number `reserved` may have started before that was synced. Only the host that
-- wrote it, with the same `boot`, is sure to see that they did.
ALTER TABLE _runs ADD COLUMN reserved INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _runs ADD COLUMN boot TEXT;
-- The run's random name and its last batch, which tell a spool of a copy of this store from its own.
ALTER TABLE _runs ADD COLUMN id TEXT;
ALTER TABLE _runs ADD COLUMN batch INTEGER;
ALTER TABLE _runs ADD COLUMN drain_ordered INTEGER NOT NULL DEFAULT 0;
-- A run's times come from a clock that never steps. This is how far the wall clock has since.
ALTER TABLE _runs ADD COLUMN clock_shift REAL NOT NULL DEFAULT 0;

-- The seconds of earlier attempts that the latest attempt builds on, and those with its own.
ALTER TABLE _trials ADD COLUMN earlier_seconds REAL NOT NULL DEFAULT 0;
ALTER TABLE _trials ADD COLUMN spent_seconds REAL NOT NULL DEFAULT 0;
-- The last attempt's length as its worker measured it, which leaves out waiting for the master.
ALTER TABLE _trials ADD COLUMN busy REAL;
-- It finished between attempts, so its last one is among the interruptions.
ALTER TABLE _trials ADD COLUMN finished_waiting INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _trials ADD COLUMN excluded INTEGER NOT NULL DEFAULT 0;

ALTER TABLE _interruptions ADD COLUMN busy REAL;
ALTER TABLE _interruptions ADD COLUMN worker_lost INTEGER NOT NULL DEFAULT 0;
-- Only the master went: the attempt went on under the next one.
ALTER TABLE _interruptions ADD COLUMN adopted INTEGER NOT NULL DEFAULT 0;

CREATE TABLE _attributes (
    trial INTEGER NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    is_json INTEGER NOT NULL, -- 0 for a text
    PRIMARY KEY (trial, name)
) WITHOUT ROWID;

-- For a function that declares no space: that space, and for each trial what it was sent and what
-- it asked for, all as JSON. See master/discovery/proposal.h.
ALTER TABLE _store ADD COLUMN learned_space TEXT;
CREATE TABLE _suggestions (trial INTEGER PRIMARY KEY, proposal TEXT, suggestions TEXT);

-- Orders that were carried out or refused, so that none is carried out twice.
CREATE TABLE _orders (
    id TEXT NOT NULL UNIQUE,
    at REAL NOT NULL,
    command TEXT NOT NULL,
    status INTEGER NOT NULL, -- its sender's exit status
    answer TEXT NOT NULL
);

-- Configurations from `add` and `retry`. `trial` is NULL while one waits, and 0 if it was dropped.
CREATE TABLE _requests (
    request INTEGER PRIMARY KEY,
    parameters TEXT NOT NULL, -- JSON; some may be left out
    retry_of INTEGER,
    trial INTEGER
);

-- Its metrics are fields of the kind 'confirmation'.
CREATE TABLE _confirmations (
    trial INTEGER NOT NULL,
    repeat INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    state TEXT NOT NULL,
    seconds REAL,
    error TEXT,
    PRIMARY KEY (trial, repeat)
);

DROP VIEW workers;
DROP VIEW _attempts;
DROP VIEW interruptions;
DROP VIEW runs;

-- As jobs come and go, one run may give a worker's number to several hosts in turn.
CREATE TABLE _worker_periods (
    period INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    host TEXT NOT NULL,
    joined REAL NOT NULL,
    departed REAL
);
CREATE INDEX _periods_by_worker ON _worker_periods (run, worker);
INSERT INTO _worker_periods SELECT NULL, run, worker, host, joined, departed FROM _workers;
DROP TABLE _workers;

-- Every stretch of time that a worker spent on a trial, within one run.
CREATE VIEW _attempts AS
SELECT trial, state, run, worker, started, ended,
    max(0.0, min(ended - started, coalesce(busy, ended - started))) AS busy
FROM (
    SELECT trial, state, run, worker,
        CASE WHEN finished_waiting THEN finished ELSE max(t.started, r.started) END AS started,
        coalesce(finished, heartbeat) AS ended, busy
    FROM _trials t JOIN _runs r USING (run) WHERE state != 'interrupted'
    UNION ALL
    SELECT trial, 'interrupted', run, worker, max(i.started, r.started), ended, busy
    FROM _interruptions i JOIN _runs r USING (run)
);

CREATE VIEW workers AS
SELECT worker, w.host AS host, sum(coalesce(trials, 0)) AS trials,
    total(busy) AS busy_seconds,
    max(0.0, total(coalesce(departed, heartbeat) - joined) - total(busy)) AS idle_seconds
FROM _worker_periods w JOIN _runs USING (run) LEFT JOIN (
    SELECT (
            SELECT coalesce(max(CASE WHEN p.joined <= a.started THEN p.period END), min(p.period))
            FROM _worker_periods p WHERE p.run = a.run AND p.worker = a.worker
        ) AS period,
        sum(state NOT IN ('running', 'interrupted')) AS trials, total(busy) AS busy
    FROM _attempts a GROUP BY 1
) USING (period)
GROUP BY worker, w.host ORDER BY worker, w.host;

CREATE VIEW interruptions AS
SELECT trial, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started,
    coalesce(busy, ended - started) AS seconds, reason
FROM _interruptions WHERE NOT adopted;

CREATE VIEW runs AS
SELECT run, host, process, version,
    strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started,
    strftime('%Y-%m-%dT%H:%M:%fZ', heartbeat, 'unixepoch') AS heartbeat,
    reason, data, fingerprint, arguments, experiment, drain_ordered
FROM _runs;

CREATE VIEW attributes AS SELECT trial, name, value FROM _attributes;

CREATE VIEW exclusions AS SELECT trial FROM _trials WHERE excluded;

CREATE VIEW orders AS
SELECT strftime('%Y-%m-%dT%H:%M:%fZ', at, 'unixepoch') AS time, command, status = 0 AS accepted,
    answer
FROM _orders ORDER BY rowid;

CREATE VIEW requests AS
SELECT request, parameters, retry_of, trial FROM _requests WHERE trial IS NOT 0;
