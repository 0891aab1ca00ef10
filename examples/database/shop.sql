-- A small shop, for the tutorial and the manual: psql URL -f shop.sql
CREATE TABLE customers (
    id int PRIMARY KEY, name text, country text, email text, phone text, ssn text, updated_at timestamp
);
INSERT INTO customers VALUES
    (1, 'Acme', 'NL', 'sales@acme.example', '555-0100', '000-00-0001', '2024-01-02 09:00'),
    (2, 'Globex', 'US', 'info@globex.example', '555-0101', '000-00-0002', '2024-01-03 17:30');

CREATE TABLE orders (id int PRIMARY KEY, customer_id int, status text, updated_at timestamp);
INSERT INTO orders
SELECT id, 1 + id % 2, 'new', timestamp '2024-01-10' + id * interval '1 minute' FROM generate_series(1, 1000) id;

CREATE TABLE events (id int, kind text);
INSERT INTO events VALUES (1, 'view'), (2, 'debug'), (3, 'click');

CREATE TABLE tmp_import (line text);
