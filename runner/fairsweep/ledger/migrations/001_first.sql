-- Money is integer nano-dollars. Every `body` is JSON.

CREATE TABLE meta (key TEXT PRIMARY KEY, body BLOB NOT NULL) WITHOUT ROWID;

-- An arm or case gets a new number when what shapes its answers changes, so old and new answers
-- never mix and none is deleted. `planned` and `position` are null outside the current plan.
CREATE TABLE arms (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    identity TEXT NOT NULL,
    scoring TEXT NOT NULL,
    latest INTEGER NOT NULL DEFAULT 1,
    planned INTEGER,
    done INTEGER NOT NULL DEFAULT 0,
    errored INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE cases (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    identity TEXT NOT NULL,
    content TEXT NOT NULL,
    latest INTEGER NOT NULL DEFAULT 1,
    position INTEGER,
    rank INTEGER,
    body BLOB NOT NULL
);
CREATE INDEX cases_by_id ON cases (id);
CREATE INDEX cases_by_position ON cases (position);

CREATE TABLE replays (
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (case_number, arm_number, rep)
);

-- `offer` names the try at the task that produced the answer.
CREATE TABLE answers (
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    offer TEXT NOT NULL,
    failure TEXT,
    body BLOB NOT NULL,
    PRIMARY KEY (case_number, arm_number, rep)
);

-- `key` is a digest of the question and the judge.
CREATE TABLE rulings (
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    key TEXT NOT NULL,
    fault TEXT,
    body BLOB NOT NULL,
    PRIMARY KEY (case_number, arm_number, rep, key)
);

-- A task with no row here is pending. `error` is the cause, when the task errored.
CREATE TABLE scenarios (
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    error TEXT,
    failure TEXT,
    cut_off INTEGER NOT NULL,
    output_digest INTEGER,
    latency_ms REAL,
    cost_usd REAL,
    results BLOB NOT NULL,
    PRIMARY KEY (case_number, arm_number, rep)
) WITHOUT ROWID;

-- Tasks that were under way when a process died.
CREATE TABLE mishaps (
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    lost INTEGER NOT NULL,
    deaths INTEGER NOT NULL,
    PRIMARY KEY (case_number, arm_number, rep)
) WITHOUT ROWID;

-- One allowance for each life of a coordinator. `charged` is what its receipts account for.
CREATE TABLE epochs (
    number INTEGER PRIMARY KEY,
    server TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'settled', 'lost')),
    granted INTEGER NOT NULL DEFAULT 0,
    charged INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE receipts (
    id TEXT NOT NULL UNIQUE,
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    offer TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    model TEXT NOT NULL,
    answered_by TEXT NOT NULL,
    status TEXT NOT NULL,
    cost INTEGER NOT NULL,
    unconfirmed INTEGER NOT NULL,
    unpriced INTEGER NOT NULL,
    wasted INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX receipts_by_task ON receipts (case_number, arm_number, rep);

-- Running totals of the receipts, so that the bill of a huge run reads at once.
CREATE TABLE spend (
    arm_number INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    model TEXT NOT NULL,
    answered_by TEXT NOT NULL,
    status TEXT NOT NULL,
    sends INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    unconfirmed INTEGER NOT NULL,
    unpriced INTEGER NOT NULL,
    wasted INTEGER NOT NULL,
    PRIMARY KEY (arm_number, purpose, model, answered_by, status)
) WITHOUT ROWID;

CREATE TRIGGER receipt_added AFTER INSERT ON receipts BEGIN
    INSERT INTO spend
    VALUES (new.arm_number, new.purpose, new.model, new.answered_by, new.status,
            1, new.cost, new.unconfirmed, new.unpriced, new.wasted * new.cost)
    ON CONFLICT (arm_number, purpose, model, answered_by, status) DO UPDATE SET
        sends = sends + 1, cost = cost + new.cost, unconfirmed = unconfirmed + new.unconfirmed,
        unpriced = unpriced + new.unpriced, wasted = wasted + new.wasted * new.cost;
    UPDATE epochs SET charged = charged + new.cost + new.unconfirmed WHERE number = new.epoch;
END;

-- The only receipt ever removed is the stand-in for a lost send, when the real one arrives.
CREATE TRIGGER receipt_removed AFTER DELETE ON receipts BEGIN
    UPDATE spend SET sends = sends - 1, unconfirmed = unconfirmed - old.unconfirmed
    WHERE (arm_number, purpose, model, answered_by, status)
        = (old.arm_number, old.purpose, old.model, old.answered_by, old.status);
    UPDATE epochs SET charged = charged - old.unconfirmed WHERE number = old.epoch;
END;

CREATE TRIGGER receipt_wasted AFTER UPDATE OF wasted ON receipts BEGIN
    UPDATE spend SET wasted = wasted + (new.wasted - old.wasted) * new.cost
    WHERE (arm_number, purpose, model, answered_by, status)
        = (new.arm_number, new.purpose, new.model, new.answered_by, new.status);
END;
