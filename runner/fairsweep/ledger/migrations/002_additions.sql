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
