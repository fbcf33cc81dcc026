-- In a suite, a case's id, position and rank are those within its benchmark, and an arm's name
-- is `benchmark/arm`. Any other run has one benchmark, whose name is empty.
ALTER TABLE cases ADD COLUMN benchmark TEXT NOT NULL DEFAULT '';
