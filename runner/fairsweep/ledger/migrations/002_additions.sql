-- Readers see an older ledger with these tables empty and these columns at their defaults. So a
-- migration only adds, and a default must say what was true of the rows that are already there.

DROP TRIGGER receipt_added;
CREATE TRIGGER receipt_added AFTER INSERT ON receipts BEGIN
    INSERT INTO spend (arm_number, purpose, model, answered_by, status,
                       sends, cost, unconfirmed, unpriced, wasted)
    VALUES (new.arm_number, new.purpose, new.model, new.answered_by, new.status,
            1, new.cost, new.unconfirmed, new.unpriced, new.wasted * new.cost)
    ON CONFLICT (arm_number, purpose, model, answered_by, status) DO UPDATE SET
        sends = sends + 1, cost = cost + new.cost, unconfirmed = unconfirmed + new.unconfirmed,
        unpriced = unpriced + new.unpriced, wasted = wasted + new.wasted * new.cost;
    UPDATE epochs SET charged = charged + new.cost + new.unconfirmed WHERE number = new.epoch;
END;

-- The journal. `id` is the call's last receipt, and `ruling` the key that a judge's call is for. A
-- request is the first `shared` bytes of its `base`'s, then `request`. Contents are Zstandard.
CREATE TABLE calls (
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    id TEXT NOT NULL,
    reusable INTEGER NOT NULL,
    ruling TEXT NOT NULL,
    facts BLOB NOT NULL,
    base TEXT,
    shared INTEGER NOT NULL,
    request BLOB NOT NULL,
    reply BLOB NOT NULL,
    PRIMARY KEY (case_number, arm_number, rep, id)
);

-- Stored calls that an answer did not ask for when it started again. `difference` is JSON text.
CREATE TABLE divergences (
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    difference BLOB NOT NULL,
    PRIMARY KEY (case_number, arm_number, rep)
);

-- `reserved` is the most that a batch can still cost. Its receipts are those of epoch 0.
CREATE TABLE batches (
    label TEXT PRIMARY KEY,
    is_open INTEGER NOT NULL,
    reserved INTEGER NOT NULL,
    created_at REAL NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX batches_by_age ON batches (is_open, created_at);

-- The calls that are in a batch, or wait for one. A row goes when its reply is in the journal.
CREATE TABLE batch_rows (
    number INTEGER PRIMARY KEY,
    case_number INTEGER NOT NULL,
    arm_number INTEGER NOT NULL,
    rep INTEGER NOT NULL,
    key TEXT NOT NULL,
    asking INTEGER NOT NULL,
    model TEXT NOT NULL,
    batch TEXT,
    awaited INTEGER NOT NULL DEFAULT 0,
    size INTEGER NOT NULL,
    reserved INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    sends BLOB NOT NULL DEFAULT '[]',
    facts BLOB NOT NULL,
    request BLOB NOT NULL,
    UNIQUE (case_number, arm_number, rep, key, asking)
);
CREATE INDEX batch_rows_by_batch ON batch_rows (batch, awaited, case_number);

-- The receipts of the stored replies that the answer was served, as a JSON list.
ALTER TABLE answers ADD COLUMN served TEXT;

-- Rephrased messages, which all arms and reps share. `key` is a digest of the model, the seed, the
-- case's id and the message. `receipts` is a JSON list.
CREATE TABLE rephrasings (
    key TEXT PRIMARY KEY,
    failed INTEGER NOT NULL,
    receipts BLOB NOT NULL,
    body BLOB NOT NULL
);
