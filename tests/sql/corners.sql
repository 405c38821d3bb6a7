-- NOT IN is unknown where a public list holds a NULL
SELECT COUNT(*), COUNT(g NOT IN (SELECT NULLIF(g, 7) FROM shops)) FROM t
-- NULL is not in an empty list of the person's own
SELECT COUNT(*) FROM t a WHERE i NOT IN (SELECT i FROM orders o WHERE o.p = a.p AND o.i IS NOT NULL)
-- a NULL among the person's own makes NOT IN unknown
SELECT COUNT(*) FROM t a WHERE i NOT IN (SELECT i FROM orders o WHERE o.p = a.p)
-- IN with two columns
SELECT COUNT(*) FROM t WHERE (p, i) IN (SELECT p, i FROM orders)
-- DISTINCT ON orders by an alias before a column
SELECT SUM(x) FROM (SELECT DISTINCT ON (p) p, -x AS x FROM t ORDER BY p, x)
-- an aggregate of no public rows has one row
SELECT COUNT(*) FROM t, (SELECT COUNT(*) AS n FROM shops WHERE w > 100) s WHERE n = 0
-- a public scalar
SELECT COUNT(*) FROM t WHERE x > (SELECT AVG(w) - 2 FROM shops) OR (SELECT MAX(w) FROM shops WHERE w > 100) > 0
-- a person's deviation far from zero
SELECT AVG(s) FROM (SELECT p, STDDEV(g + 1700000000) AS s FROM t GROUP BY p)
-- a right join keeps the place of its shared column
SELECT SUM(a), SUM(b) FROM (SELECT * FROM (SELECT p, x FROM t) u RIGHT JOIN (SELECT p, i FROM orders) v USING (p)) r(a, b)
-- rows that tie share their last value
SELECT COUNT(*) FROM (SELECT DISTINCT p, g, LAST_VALUE(x) OVER (PARTITION BY p ORDER BY g) FROM t)
-- a condition on the kept public side removes no group
SELECT COUNT(t.p) FROM shops s LEFT JOIN t ON s.g = t.g AND s.kind = 'a' GROUP BY kind ORDER BY kind
-- a picked id may be NULL
SELECT COUNT(DISTINCT who) FROM (SELECT ARG_MIN(p, x) AS who FROM t GROUP BY p)
-- picking a constant
SELECT COUNT(v) FROM (SELECT ARG_MAX(TRUE, x) AS v FROM t GROUP BY p)
-- aliases that each use the one before twice
SELECT COUNT(*), g AS a, (a + a) % 4 AS b, (b + b) % 4 AS c, (c + c + 1) % 4 AS d, (d + d) % 4 AS e FROM t WHERE g = 1 GROUP BY ALL
