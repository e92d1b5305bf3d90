PRAGMA application_id = 1464223824;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE _store (id TEXT NOT NULL, batch INTEGER NOT NULL);
INSERT INTO _store VALUES('CBF76333BD32AD3E',2);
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
INSERT INTO _runs VALUES(1,'login1',1854,'0.1.0',1798219768.9274899959,1798219768.9810154437,'done',NULL,'{"space":{"x":{"type":"float","low":0,"high":1},"kind":{"type":"categorical","values":["a","b",true]}},"objectives":{"loss":"minimize"},"folder":"/experiments","model":{"type":"function"},"name":"experiment","data":{}}','{"seed":1,"model.type":"function"}','','0000000000000000','{}');
CREATE TABLE _workers (
    run INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    host TEXT NOT NULL,
    joined REAL NOT NULL,
    departed REAL,
    PRIMARY KEY (run, worker)
);
INSERT INTO _workers VALUES(1,1,'node1',1798219768.980880022,NULL);
CREATE TABLE _fields (field INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL);
INSERT INTO _fields VALUES(1,'metric','seconds');
INSERT INTO _fields VALUES(2,'parameter','x');
INSERT INTO _fields VALUES(3,'parameter','kind');
INSERT INTO _fields VALUES(4,'metric','loss');
INSERT INTO _fields VALUES(5,'curve','loss');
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
, f1 REAL, f2 REAL, f3, f4 REAL);
INSERT INTO _trials VALUES(1,'complete',1,1,1798219768.9809000492,1798219768.9809200763,NULL,0,'{"x":0.5,"kind":"a"}',2.0,0.5,'a',1.0);
CREATE TABLE _steps (
    trial INTEGER NOT NULL,
    step INTEGER NOT NULL, f5 REAL,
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
CREATE TABLE _front (
    leader INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    PRIMARY KEY (leader, trial)
) WITHOUT ROWID;
INSERT INTO _front VALUES(1,1);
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
CREATE VIEW results AS SELECT trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "x", f3 AS "kind", f4 AS "loss" FROM _trials;
CREATE VIEW pareto AS SELECT trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "x", f3 AS "kind", f4 AS "loss" FROM _front CROSS JOIN _trials t USING (trial) ORDER BY t.f4 ASC, t.trial;
CREATE VIEW best AS SELECT * FROM (SELECT 'loss' AS objective, trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "x", f3 AS "kind", f4 AS "loss" FROM _front CROSS JOIN _trials t USING (trial) ORDER BY t.f4 ASC, t.trial LIMIT 1);
CREATE VIEW curves AS SELECT trial, step, f5 AS "loss" FROM _steps;
COMMIT;
