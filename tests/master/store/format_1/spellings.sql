-- What release 0.1.0 stored for spellings.json.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE _store (id TEXT NOT NULL, batch INTEGER NOT NULL);
INSERT INTO _store VALUES('531B9C0F9492E7B3',4);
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
INSERT INTO _runs VALUES(1,'vm',15976,'0.1.0',1798518919.8215699195,1798518919.9266488551,'trials','e.json','{"model":{"type":"command","run":["sh","trial.sh"]},"space":{"mixed":{"type":"categorical","values":["sqrt",1]},"fraction":{"type":"ordinal","values":[0.5,1]},"real":{"type":"float","low":0,"high":1}},"objectives":{"loss":"minimize"},"search":{"trials":1,"initial":[{"mixed":1,"fraction":1,"real":1}]},"name":"e","folder":"/tmp/wfhps-format-1","data":{}}','{"seed":1,"model.type":"command","model.run":["sh","trial.sh"]}','','0000000000000000','{}');
CREATE TABLE _workers (
    run INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    host TEXT NOT NULL,
    joined REAL NOT NULL,
    departed REAL,
    PRIMARY KEY (run, worker)
);
INSERT INTO _workers VALUES(1,1,'vm',1798518919.8894200325,NULL);
CREATE TABLE _fields (field INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL);
INSERT INTO _fields VALUES(1,'metric','seconds');
INSERT INTO _fields VALUES(2,'parameter','mixed');
INSERT INTO _fields VALUES(3,'parameter','fraction');
INSERT INTO _fields VALUES(4,'parameter','real');
INSERT INTO _fields VALUES(5,'metric','loss');
INSERT INTO _fields VALUES(6,'curve','loss');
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
, f1 REAL, f2, f3 REAL, f4 REAL, f5 REAL);
INSERT INTO _trials VALUES(1,'complete',1,1,1798518919.8894200325,1798518919.905730009,NULL,0,'{"mixed":1,"fraction":1,"real":1}',0.01452732000007017632,1,1.0,1.0,1.0);
CREATE TABLE _steps (
    trial INTEGER NOT NULL,
    step INTEGER NOT NULL, f6 REAL,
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
CREATE VIEW results AS SELECT trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "mixed", f3 AS "fraction", f4 AS "real", f5 AS "loss" FROM _trials;
CREATE VIEW pareto AS SELECT trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "mixed", f3 AS "fraction", f4 AS "real", f5 AS "loss" FROM _front CROSS JOIN _trials t USING (trial) ORDER BY t.f5 ASC, t.trial;
CREATE VIEW best AS SELECT * FROM (SELECT 'loss' AS objective, trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "mixed", f3 AS "fraction", f4 AS "real", f5 AS "loss" FROM _front CROSS JOIN _trials t USING (trial) ORDER BY t.f5 ASC, t.trial LIMIT 1);
CREATE VIEW curves AS SELECT trial, step, f6 AS "loss" FROM _steps;
COMMIT;
PRAGMA application_id = 1464223824;
PRAGMA user_version = 1;
