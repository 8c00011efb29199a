CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000)
INSERT INTO orders SELECT n, n * 7919 % 1000, printf('item-%d', n * 31 % 5003), n * 37 % 1000 / 10.0 FROM numbers;
CREATE INDEX by_customer ON orders(customer);
SELECT item, count(*), round(avg(price), 2) FROM orders GROUP BY item ORDER BY 3 DESC, 1 LIMIT 5;
SELECT count(*) FROM orders AS a JOIN orders AS b USING (customer) WHERE a.id < 2000 AND a.price < b.price;
UPDATE orders SET price = price * 1.1 WHERE item LIKE '%7%';
SELECT customer, sum(price) FROM orders GROUP BY customer ORDER BY 2 DESC LIMIT 5;
