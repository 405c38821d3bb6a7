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
-- bands from VALUES
SELECT COUNT(*) FROM t JOIN (VALUES ('low', -9, 0.6), ('high', 0.7, 9)) b(name, a, z) ON x BETWEEN a AND z GROUP BY name ORDER BY name
-- VALUES in a CTE
WITH rates(g, rate) AS (VALUES (0, 1.5), (1, 2)) SELECT SUM(x * rate) FROM t JOIN rates USING (g)
-- a left join that WHERE makes inner has only its own groups
SELECT COUNT(*) FROM t LEFT JOIN shops s USING (g) WHERE w > 1 AND w < 5 GROUP BY s.g, kind ORDER BY s.g
-- a key that equals a public one
SELECT i, COUNT(*) FROM t JOIN shops s ON t.i = s.g WHERE s.g < 7 GROUP BY i, kind ORDER BY i, kind
-- a key that follows from another
SELECT g % 2, g, COUNT(*) FROM t GROUP BY 1, 2 ORDER BY 1, 2
-- a SELECT around the aggregate
WITH c(k, n) AS (SELECT g, COUNT(*) FROM t GROUP BY g) SELECT k, n - LAG(n) OVER (ORDER BY k) AS change, n / MAX(n) OVER () FROM c WHERE k > 0 ORDER BY k
-- the top of each partition, in two more SELECTs
SELECT * FROM (SELECT *, RANK() OVER (PARTITION BY g ORDER BY n DESC, big) AS place FROM (SELECT g, g > x AS big, COUNT(x) AS n FROM t WHERE x < 99 GROUP BY ALL)) WHERE place = 1 ORDER BY g LIMIT 3
-- a share of the first group
SELECT COUNT(*) / FIRST_VALUE(COUNT(*)) OVER (ORDER BY g) FROM t GROUP BY g ORDER BY g
-- the same list under IN and NOT IN
SELECT COUNT(*) FILTER (WHERE i IN (SELECT g FROM shops)), COUNT(*) FILTER (WHERE i NOT IN (SELECT g FROM shops)) FROM t
-- a window follows the order of what it reads
SELECT ROW_NUMBER() OVER (), g FROM (SELECT g, COUNT(*) AS n FROM t GROUP BY g ORDER BY n DESC, g)
