CREATE TABLE IF NOT EXISTS notes (
    id uuid PRIMARY KEY,
    text text NOT NULL,
    stored timestamptz NOT NULL DEFAULT now()
);
