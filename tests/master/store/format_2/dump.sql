PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE _store (id TEXT NOT NULL, batch INTEGER NOT NULL, created_format INTEGER NOT NULL DEFAULT 1, budget INTEGER, learned_space TEXT);
INSERT INTO _store VALUES('8046074BE4F0B3C8',15,2,7,NULL);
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
, reserved INTEGER NOT NULL DEFAULT 0, boot TEXT, id TEXT, batch INTEGER, drain_ordered INTEGER NOT NULL DEFAULT 0, clock_shift REAL NOT NULL DEFAULT 0);
INSERT INTO _runs VALUES(1,'vm',17618,'0.1.0',1798518932.2499001026,1798518932.4588100909,'trials','e.json','{"model":{"type":"command","run":["sh","trial.sh","{x}","{kind}"]},"space":{"x":{"type":"float","low":0,"high":1},"kind":{"type":"categorical","values":[1,1.0,null,[64,64]]}},"objectives":{"loss":"minimize"},"search":{"trials":3,"surrogate":"random","initial":[{"x":0.25,"kind":null},{"x":0.5,"kind":1.0},{"x":0.75,"kind":[64,64]}]},"name":"e","folder":"/tmp/wfhps-format-2","data":{}}','{"seed":1,"model.type":"command","model.run":["sh","trial.sh","{x}","{kind}"]}','','0000000000000000','{}',0,'ed8cc0fa-bb3a-4709-a9cb-ad564c49c877','60fb5f84c0dde016',15,0,0.0);
CREATE TABLE _fields (field INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL);
INSERT INTO _fields VALUES(1,'metric','seconds');
INSERT INTO _fields VALUES(2,'parameter','x');
INSERT INTO _fields VALUES(3,'parameter','kind');
INSERT INTO _fields VALUES(4,'metric','loss');
INSERT INTO _fields VALUES(5,'curve','loss');
INSERT INTO _fields VALUES(6,'curve','seconds');
INSERT INTO _fields VALUES(7,'confirmation','loss');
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
, earlier_seconds REAL NOT NULL DEFAULT 0, spent_seconds REAL NOT NULL DEFAULT 0, busy REAL, finished_waiting INTEGER NOT NULL DEFAULT 0, excluded INTEGER NOT NULL DEFAULT 0, f1 REAL, f2 REAL, f3, f4 REAL);
INSERT INTO _trials VALUES(1,'complete',1,1,1798518932.3778500557,1798518932.3963699341,NULL,0,'{"x":0.25,"kind":null}',0.0,0.0,0.015678067999942868482,0,1,0.015678067999942868482,0.25,NULL,0.25);
INSERT INTO _trials VALUES(2,'complete',1,1,1798518932.3965198993,1798518932.4221100806,NULL,0,'{"x":0.5,"kind":1.0}',0.0,0.0,0.005585863999840512406,0,0,0.005585863999840512406,0.5,1.0,0.5);
INSERT INTO _trials VALUES(3,'failed',1,1,1798518932.4221599101,1798518932.4418001175,'exited with status 3',0,'{"x":0.75,"kind":[64,64]}',0.0,0.0,0.0049823620001916424371,0,0,0.0049823620001916424371,0.75,'[64,64]',NULL);
CREATE TABLE _steps (
    trial INTEGER NOT NULL,
    step INTEGER NOT NULL, f5 REAL, f6 REAL,
    PRIMARY KEY (trial, step)
) WITHOUT ROWID;
INSERT INTO _steps VALUES(1,1,9.0,0.015610040999945340445);
INSERT INTO _steps VALUES(1,2,0.25,0.015649965000193333253);
INSERT INTO _steps VALUES(2,1,9.0,0.0055207720001817506272);
INSERT INTO _steps VALUES(2,2,0.5,0.0055594939999537018593);
CREATE TABLE _logs (trial INTEGER PRIMARY KEY, log TEXT NOT NULL);
INSERT INTO _logs VALUES(1,replace('trial 1\n','\n',char(10)));
INSERT INTO _logs VALUES(2,replace('trial 2\n','\n',char(10)));
INSERT INTO _logs VALUES(3,replace('trial 3\n','\n',char(10)));
CREATE TABLE _interruptions (
    trial INTEGER NOT NULL,
    run INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    started REAL NOT NULL,
    ended REAL NOT NULL,
    reason TEXT
, busy REAL, worker_lost INTEGER NOT NULL DEFAULT 0, adopted INTEGER NOT NULL DEFAULT 0);
CREATE TABLE _front (
    leader INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    PRIMARY KEY (leader, trial)
) WITHOUT ROWID;
INSERT INTO _front VALUES(2,2);
CREATE TABLE _attributes (
    trial INTEGER NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    is_json INTEGER NOT NULL, -- 0 for a text
    PRIMARY KEY (trial, name)
) WITHOUT ROWID;
INSERT INTO _attributes VALUES(1,'sizes','[1,2]',1);
INSERT INTO _attributes VALUES(2,'sizes','[1,2]',1);
CREATE TABLE _suggestions (trial INTEGER PRIMARY KEY, proposal TEXT, suggestions TEXT);
CREATE TABLE _orders (
    id TEXT NOT NULL UNIQUE,
    at REAL NOT NULL,
    command TEXT NOT NULL,
    status INTEGER NOT NULL, -- its sender's exit status
    answer TEXT NOT NULL
);
INSERT INTO _orders VALUES('0663be521f2e65be62cb4976fd78eb',1798518933.0057098865,'exclude 1',0,'Excluded trial 1.');
INSERT INTO _orders VALUES('0663be52214694bfb6d454c1402a3d',1798518933.1288900375,'extend --trials 7',0,'The budget is now 7 trials, of which 3 have started.');
CREATE TABLE _requests (
    request INTEGER PRIMARY KEY,
    parameters TEXT NOT NULL, -- JSON; some may be left out
    retry_of INTEGER,
    trial INTEGER
);
CREATE TABLE _confirmations (
    trial INTEGER NOT NULL,
    repeat INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    state TEXT NOT NULL,
    seconds REAL,
    error TEXT, f7 REAL,
    PRIMARY KEY (trial, repeat)
);
INSERT INTO _confirmations VALUES(1,1,1933961405,'complete',0.0041166589999193092808,NULL,0.25);
INSERT INTO _confirmations VALUES(1,2,1445540031,'complete',0.016089749999991909135,NULL,0.25);
CREATE TABLE _worker_periods (
    period INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    host TEXT NOT NULL,
    joined REAL NOT NULL,
    departed REAL
);
INSERT INTO _worker_periods VALUES(1,1,1,'vm',1798518932.377840042,1798518932.4418399334);
CREATE VIEW failures AS
SELECT trial, reason, substr(log, -2000) AS log
FROM _trials LEFT JOIN _logs USING (trial) WHERE state = 'failed' ORDER BY trial;
CREATE VIEW logs AS SELECT trial, log FROM _logs;
CREATE INDEX _periods_by_worker ON _worker_periods (run, worker);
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
CREATE VIEW results AS SELECT trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "x", f3 AS "kind", f4 AS "loss" FROM _trials;
CREATE VIEW pareto AS SELECT trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "x", f3 AS "kind", f4 AS "loss" FROM _front CROSS JOIN _trials t USING (trial) ORDER BY t.f4 ASC, t.trial;
CREATE VIEW best AS SELECT * FROM (SELECT 'loss' AS objective, trial, state, worker, strftime('%Y-%m-%dT%H:%M:%fZ', started, 'unixepoch') AS started, strftime('%Y-%m-%dT%H:%M:%fZ', finished, 'unixepoch') AS finished, f1 AS "seconds", f2 AS "x", f3 AS "kind", f4 AS "loss" FROM _front CROSS JOIN _trials t USING (trial) ORDER BY t.f4 ASC, t.trial LIMIT 1);
CREATE VIEW curves AS SELECT trial, step, f5 AS "loss", f6 AS "seconds" FROM _steps;
CREATE VIEW confirmations AS SELECT trial, repeat, seed, state, seconds, error, f7 AS "loss" FROM _confirmations;
COMMIT;
PRAGMA application_id = 1464223824;
PRAGMA user_version = 2;
