-- The call was served again for a request that differed from its own only in noise.
ALTER TABLE calls ADD COLUMN despite_noise INTEGER NOT NULL DEFAULT 0;
CREATE INDEX calls_despite_noise ON calls (arm_number) WHERE despite_noise;
