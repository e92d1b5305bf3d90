-- The tables of format 1, and the views that do not depend on the experiment (views.c has the
-- others). Tables are private, and their times are seconds since the Unix epoch. Nothing here needs
-- an extension or a recent SQLite, because clusters' sqlite3 shells are old.

-- One row. `batch` counts the batches of events that the tables hold, so that the spool's are
-- applied once. `id` tells this store's spool from that of an earlier one at the same path.
CREATE TABLE _store (id TEXT NOT NULL, batch INTEGER NOT NULL);
INSERT INTO _store VALUES (hex(randomblob(8)), 0);

CREATE TABLE _runs (
    run INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    process INTEGER NOT NULL,
    version TEXT NOT NULL,
    started REAL NOT NULL,
    heartbeat REAL NOT NULL,
    reason TEXT, -- why it stopped; NULL while it runs, and if it was killed
    arguments TEXT, -- the experiment file and its --set options, as shell words
    experiment TEXT NOT NULL,
    identity TEXT NOT NULL,
    data TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    baseline TEXT NOT NULL
);

CREATE TABLE _workers (
    run INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    host TEXT NOT NULL,
    joined REAL NOT NULL,
    departed REAL,
    PRIMARY KEY (run, worker)
);

-- Field N is the column fN: of _trials for a parameter or a metric, and of _steps for a curve.
CREATE TABLE _fields (field INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL);

CREATE TABLE _trials (
    trial INTEGER PRIMARY KEY,
    state TEXT NOT NULL,
    run INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    started REAL NOT NULL,
    finished REAL,
    reason TEXT,
    outdated INTEGER NOT NULL DEFAULT 0, -- it failed under settings that have since changed
    parameters TEXT NOT NULL -- as JSON too, since SQL has no booleans
);

CREATE TABLE _steps (
    trial INTEGER NOT NULL,
    step INTEGER NOT NULL,
    PRIMARY KEY (trial, step)
) WITHOUT ROWID;

CREATE TABLE _logs (trial INTEGER PRIMARY KEY, log TEXT NOT NULL);

CREATE TABLE _interruptions (
    trial INTEGER NOT NULL,
    run INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    started REAL NOT NULL,
    ended REAL NOT NULL,
    reason TEXT
);

-- Trials with equal objectives share a leader, the first of them.
CREATE TABLE _front (
    leader INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    PRIMARY KEY (leader, trial)
) WITHOUT ROWID;

-- Every stretch of time that a worker spent on a trial.
CREATE VIEW _attempts AS
SELECT trial, state, run, worker, t.started AS started, coalesce(finished, heartbeat) AS ended
FROM _trials t JOIN _runs USING (run) WHERE state != 'interrupted'
UNION ALL
SELECT trial, 'interrupted', run, worker, started, ended FROM _interruptions;

CREATE VIEW workers AS
SELECT worker, w.host AS host, sum(coalesce(trials, 0)) AS trials,
    total(busy) AS busy_seconds,
    max(0.0, total(coalesce(departed, heartbeat) - joined) - total(busy)) AS idle_seconds
FROM _workers w JOIN _runs USING (run) LEFT JOIN (
    SELECT run, worker, sum(state NOT IN ('running', 'interrupted')) AS trials,
        total(ended - started) AS busy
    FROM _attempts GROUP BY run, worker
) USING (run, worker)
GROUP BY worker, w.host ORDER BY worker, w.host;

CREATE VIEW failures AS
SELECT trial, reason, substr(log, -2000) AS log
FROM _trials LEFT JOIN _logs USING (trial) WHERE state = 'failed' ORDER BY trial;

CREATE VIEW logs AS SELECT trial, log FROM _logs;

CREATE VIEW interruptions AS
SELECT trial, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started,
    ended - started AS seconds, reason
FROM _interruptions;

CREATE VIEW runs AS
SELECT run, host, process, version,
    strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started,
    strftime('%Y-%m-%dT%H:%M:%fZ', heartbeat, 'unixepoch') AS heartbeat,
    reason, data, fingerprint, arguments, experiment
FROM _runs;
