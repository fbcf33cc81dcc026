-- What vetting found of a case. `key` is a digest of all that it rests on.
CREATE TABLE vettings (
    case_number INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    problem TEXT,
    body BLOB NOT NULL
);
