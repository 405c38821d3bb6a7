-- retail two_owners: a self-join on the product
SELECT COUNT(*) FROM reviews a JOIN reviews b ON a.product_id = b.product_id
-- retail two_owners: OR true undoes the equality
SELECT COUNT(*) FROM customers c JOIN reviews r ON r.customer_id = c.id OR true
-- retail two_owners: the person is only one arm of an OR
SELECT COUNT(*) FROM reviews a JOIN reviews b ON a.customer_id = b.customer_id OR a.product_id = b.product_id
-- retail two_owners: a cross join
SELECT COUNT(*) FROM customers CROSS JOIN reviews
-- payroll two_owners: a comma join with its condition forgotten
SELECT SUM(a.days) FROM employees e, absences a WHERE e.grade = 5
-- census two_owners: an inequality on the person
SELECT COUNT(*) FROM people a JOIN people b ON a.id < b.id
-- census two_owners: a negated equality
SELECT COUNT(*) FROM people p JOIN jobs j ON NOT (j.person_id = p.id)
-- retail two_owners: the parity of the id
SELECT COUNT(*) FROM customers c JOIN reviews r ON r.customer_id % 2 = c.id % 2
-- retail two_owners: COALESCE gives rows to another person
SELECT COUNT(*) FROM customers c JOIN orders o ON COALESCE(o.customer_id, 0) = c.id
-- census two_owners: the next person's id
SELECT AVG(a.age - b.age) FROM people a JOIN people b ON b.id = a.id + 1
-- web two_owners: a prefix of the id
SELECT COUNT(*) FROM users u JOIN sessions s ON LEFT(s.user_id, 5) = LEFT(u.user_id, 5)
-- retail two_owners: a link column against the person
SELECT SUM(i.price) FROM order_items i JOIN customers c ON c.id = i.order_id
-- retail two_owners: a link column against the wrong table's key
SELECT SUM(r.refund) FROM returns r JOIN orders o ON o.id = r.item_id
-- retail two_owners: the parent's key against the wrong column of the child
SELECT COUNT(*) FROM orders o JOIN order_items i ON i.id = o.id
-- retail two_owners: USING a column that only shares its name
SELECT COUNT(*) FROM customers JOIN orders USING (id)
-- payroll two_owners: an employee and their manager
SELECT AVG(m.salary - e.salary) FROM employees e JOIN employees m ON m.id = e.manager_id
-- library two_owners: USING the book
SELECT COUNT(*) FROM loans JOIN holds USING (book_id)
-- library two_owners: two people meet through a public table
SELECT b.genre, COUNT(*) FROM loans l JOIN books b ON b.book_id = l.book_id JOIN holds h ON h.book_id = b.book_id
GROUP BY b.genre
-- library two_owners: a left join on the day
SELECT COUNT(h.book_id) FROM loans l LEFT JOIN holds h ON h.placed_on = l.borrowed_on
-- retail two_owners: the third table is tied to nobody
SELECT COUNT(*) FROM customers c JOIN orders o ON o.customer_id = c.id JOIN reviews r ON r.stars = o.store_id
-- retail two_owners: the equality is within one side
SELECT COUNT(*) FROM customers c JOIN reviews r ON r.customer_id = r.customer_id
-- tpch two_owners: line items of one part
SELECT COUNT(*) FROM lineitem a, lineitem b WHERE a.l_partkey = b.l_partkey AND a.l_shipdate = b.l_shipdate
-- retail two_owners: another column renamed as the person
SELECT COUNT(*) FROM customers c JOIN (SELECT store_id AS customer_id FROM orders) o ON o.customer_id = c.id
-- retail across_people: a subquery grouped by store
SELECT AVG(n) FROM (SELECT store_id, COUNT(*) AS n FROM orders GROUP BY store_id) AS per_store
-- library across_people: a CTE grouped by book, with HAVING
WITH popular AS (SELECT book_id FROM loans GROUP BY book_id HAVING COUNT(*) > 30) SELECT COUNT(*) FROM popular
-- retail across_people: DISTINCT without the person
SELECT COUNT(*) FROM (SELECT DISTINCT city, segment FROM customers) AS places
-- library across_people: UNION without the person
SELECT COUNT(*) FROM (SELECT book_id FROM loans UNION SELECT book_id FROM holds) AS wanted
-- payroll across_people: a rank within the department
SELECT AVG(salary)
FROM (SELECT salary, RANK() OVER (PARTITION BY department_id ORDER BY salary DESC) AS place FROM employees) AS ranked
WHERE place <= 3
-- census across_people: a window over everyone
SELECT AVG(income - mean) FROM (SELECT income, AVG(income) OVER () AS mean FROM people) AS centred WHERE income > mean
-- web across_people: LAG ordered by the person but not partitioned
SELECT COUNT(*)
FROM (SELECT device, LAG(device) OVER (ORDER BY user_id, started_at) AS previous FROM sessions) AS steps
WHERE device <> previous
-- library across_people: QUALIFY picks one borrower of each book
SELECT AVG(renewals)
FROM (SELECT * FROM loans QUALIFY ROW_NUMBER() OVER (PARTITION BY book_id ORDER BY loan_id) = 1) AS firsts
-- payroll across_people: LIMIT in a subquery
SELECT AVG(salary) FROM (SELECT salary FROM employees ORDER BY salary DESC LIMIT 10) AS best_paid
-- web across_people: LIMIT after grouping by the person
WITH heavy AS (SELECT user_id, COUNT(*) AS n FROM sessions GROUP BY user_id ORDER BY n DESC LIMIT 50)
SELECT SUM(n) FROM heavy
-- census across_people: OFFSET in a subquery
SELECT AVG(age) FROM (SELECT age FROM people ORDER BY id OFFSET 100) AS later
-- payroll across_people: an uncorrelated scalar subquery
SELECT COUNT(*) FROM employees WHERE salary > (SELECT AVG(salary) FROM employees)
-- payroll across_people: a scalar subquery correlated on the department
SELECT COUNT(*) FROM employees e
WHERE salary > (SELECT AVG(salary) FROM employees o WHERE o.department_id = e.department_id)
-- census across_people: one person's value as the threshold
SELECT COUNT(*) FROM people WHERE age > (SELECT age FROM people WHERE id = 42)
-- library across_people: IN over other people's books
SELECT COUNT(*) FROM loans WHERE book_id IN (SELECT book_id FROM holds WHERE member_id < 20)
-- payroll across_people: NOT IN over other people's managers
SELECT COUNT(*) FROM employees WHERE id NOT IN (SELECT manager_id FROM employees WHERE manager_id IS NOT NULL)
-- web across_people: an uncorrelated EXISTS
SELECT COUNT(*) FROM users WHERE EXISTS (SELECT 1 FROM events WHERE path = '/profile/ann')
-- library across_people: EXISTS correlated on the book
SELECT COUNT(*) FROM loans l WHERE EXISTS (SELECT 1 FROM holds h WHERE h.book_id = l.book_id)
-- payroll across_people: a join to a private aggregate
WITH norms AS (SELECT grade, AVG(salary) AS mean FROM employees GROUP BY grade)
SELECT e.gender, AVG(e.salary / n.mean) FROM employees e JOIN norms n USING (grade) GROUP BY e.gender
-- census across_people: a cross join to a private total
SELECT SUM(p.weight / t.total) FROM people p, (SELECT SUM(weight) AS total FROM people) t WHERE p.married
-- retail across_people: a derived id under the person's name
SELECT AVG(n)
FROM (
    SELECT customer_id, COUNT(*) AS n
    FROM (SELECT customer_id % 2 AS customer_id FROM orders) AS halves GROUP BY customer_id
) AS counted
-- web across_people: a window partitioned by part of the id
SELECT COUNT(*)
FROM (SELECT ROW_NUMBER() OVER (PARTITION BY LEFT(user_id, 5) ORDER BY started_at) AS nth FROM sessions) AS numbered
WHERE nth = 1
-- library across_people: a union puts a book in the person's column
SELECT AVG(n)
FROM (
    SELECT member_id, COUNT(*) AS n
    FROM (SELECT member_id FROM loans UNION ALL SELECT book_id FROM holds) AS mixed GROUP BY member_id
) AS counted
-- retail across_people: the id from the nullable side gathers everyone unmatched
SELECT AVG(n * n)
FROM (
    SELECT o.customer_id, COUNT(*) AS n
    FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY o.customer_id
) AS counted
-- tpch across_people: small orders against the part's mean, as in Q17
SELECT SUM(l_extendedprice) / 7.0 FROM lineitem, part
WHERE p_partkey = l_partkey AND p_brand = 'Brand#23'
  AND l_quantity < (SELECT 0.2 * AVG(l_quantity) FROM lineitem WHERE l_partkey = p_partkey)
-- retail public_side: COUNT(*) counts unmatched stores
SELECT s.region, COUNT(*) FROM stores s LEFT JOIN orders o ON o.store_id = s.id GROUP BY s.region
-- retail public_side: stores with no orders
SELECT COUNT(*) FROM stores s LEFT JOIN orders o ON o.store_id = s.id WHERE o.customer_id IS NULL
-- retail public_side: a sum of the public column
SELECT SUM(s.floor_area) FROM stores s LEFT JOIN orders o ON o.store_id = s.id
-- payroll public_side: COALESCE gives unmatched rows a value
SELECT d.name, AVG(COALESCE(e.salary, 0))
FROM departments d LEFT JOIN employees e ON e.department_id = d.id GROUP BY d.name
-- library public_side: IS NULL inside the aggregate
SELECT SUM(CASE WHEN l.loan_id IS NULL THEN 1 ELSE 0 END) FROM branches b LEFT JOIN loans l USING (branch_id)
-- census public_side: the same by a right join
SELECT a.name, COUNT(*) FROM people p RIGHT JOIN areas a ON a.code = p.area_code GROUP BY a.name
-- library public_side: EXISTS from public to private
SELECT COUNT(*) FROM books b WHERE EXISTS (SELECT 1 FROM loans l WHERE l.book_id = b.book_id AND l.member_id = 7)
-- web public_side: NOT EXISTS from public to private
SELECT COUNT(*) FROM campaigns c WHERE NOT EXISTS (SELECT 1 FROM sessions s WHERE s.campaign_id = c.campaign_id)
-- tpch public_side: IN from public to private
SELECT COUNT(*) FROM part WHERE p_partkey IN (SELECT l_partkey FROM lineitem WHERE l_quantity = 40)
-- payroll extreme: the highest salary
SELECT MAX(salary) FROM employees
-- census extreme: the least of a bounded column
SELECT sex, MIN(age) FROM people GROUP BY sex
-- payroll extreme: the title of the best paid
SELECT ARG_MAX(title, salary) FROM employees
-- census extreme: the quantile at one
SELECT QUANTILE_CONT(income, 1) FROM people
-- census extreme: the percentile at zero
SELECT PERCENTILE_DISC(0) WITHIN GROUP (ORDER BY income) FROM people
-- web extreme: the greatest of per-person counts
SELECT MAX(n) FROM (SELECT user_id, COUNT(*) AS n FROM sessions GROUP BY user_id) AS counted
-- payroll extreme: a maximum hidden in HAVING
SELECT grade, COUNT(*) FROM employees GROUP BY grade HAVING MAX(salary) > 100000
-- retail raw_rows: every column of a join
SELECT * FROM customers c JOIN orders o ON o.customer_id = c.id
-- payroll raw_rows: the top earners
SELECT title, salary FROM employees ORDER BY salary DESC LIMIT 5
-- web raw_rows: per-person totals passed through
WITH counted AS (SELECT user_id, COUNT(*) AS n FROM sessions GROUP BY user_id) SELECT n FROM counted
-- payroll raw_rows: a window is not an aggregate
SELECT SUM(gross) OVER (PARTITION BY employee_id) FROM payslips
-- library raw_rows: a linked table's rows
SELECT amount FROM fines WHERE NOT paid
-- retail unknown_keys: grouped by the person
SELECT customer_id, COUNT(*) FROM orders GROUP BY customer_id
-- web unknown_keys: grouped by the person and a declared column
SELECT user_id, plan, COUNT(*) FROM users JOIN sessions USING (user_id) GROUP BY user_id, plan
-- retail unknown_keys: grouped by the link column
SELECT order_id, SUM(price) FROM order_items GROUP BY order_id
-- library unknown_keys: grouped by the parent's key
SELECT l.loan_id, SUM(f.amount) FROM loans l JOIN fines f ON f.loan_id = l.loan_id GROUP BY l.loan_id
-- tpch unknown_keys: Q3 as the standard has it, by order
SELECT l_orderkey, SUM(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
FROM customer, orders, lineitem
WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
  AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
GROUP BY l_orderkey, o_orderdate, o_shippriority
ORDER BY revenue DESC, o_orderdate
LIMIT 10
-- retail too_large: a six-way self-join on the person
SELECT COUNT(*)
FROM reviews a JOIN reviews b USING (customer_id) JOIN reviews c USING (customer_id)
JOIN reviews d USING (customer_id) JOIN reviews e USING (customer_id) JOIN reviews f USING (customer_id)
-- library too_large: a six-way self-join, filtered to one person
SELECT COUNT(*) FROM loans a, loans b, loans c, loans d, loans e, loans f
WHERE a.member_id = b.member_id AND b.member_id = c.member_id AND c.member_id = d.member_id
  AND d.member_id = e.member_id AND e.member_id = f.member_id AND a.member_id = 7
-- retail unsupported: STRING_AGG
SELECT segment, STRING_AGG(email, ', ') FROM customers GROUP BY segment
-- payroll unsupported: LIST
SELECT grade, LIST(salary) FROM employees GROUP BY grade
-- payroll unsupported: a recursive CTE
WITH RECURSIVE months(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM months WHERE n < 12)
SELECT n, COUNT(*) FROM months JOIN payslips ON MONTH(paid_on) = n GROUP BY n
-- census unsupported: RANDOM
SELECT COUNT(*) FROM people WHERE RANDOM() < 0.5
-- web unsupported: TABLESAMPLE
SELECT COUNT(*) FROM events TABLESAMPLE BERNOULLI (10 PERCENT)
-- retail unsupported: a file function
SELECT COUNT(*) FROM customers c JOIN glob('*.csv') f ON f.file = c.city
-- library unsupported: FULL JOIN
SELECT COUNT(*) FROM loans l FULL JOIN holds h ON h.member_id = l.member_id
-- census unsupported: POSITIONAL JOIN
SELECT COUNT(*) FROM people POSITIONAL JOIN jobs
-- retail unsupported: UNNEST multiplies rows by a private amount
SELECT COUNT(*) FROM (SELECT UNNEST(RANGE(quantity)) AS unit FROM order_items) AS units
-- census unsupported: a function that raises for one person
SELECT COUNT(*) FROM people WHERE CASE WHEN id = 42 AND age > 200 THEN ERROR('found') ELSE true END
-- web unsupported: text as long as a private value
SELECT AVG(LENGTH(REPEAT('x', seconds))) FROM sessions
