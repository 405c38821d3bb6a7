-- headcount and mean salary by department
SELECT d.name, COUNT(*) AS staff, AVG(e.salary) AS mean_salary
FROM employees e JOIN departments d ON d.id = e.department_id
GROUP BY d.name ORDER BY mean_salary DESC
-- median salary by gender
SELECT gender, MEDIAN(salary) AS median_salary FROM employees GROUP BY gender
-- the pay gap in each grade
SELECT grade, 1 - AVG(salary) FILTER (WHERE gender = 'F') / AVG(salary) FILTER (WHERE gender = 'M') AS gap
FROM employees GROUP BY grade
-- salary quartiles
SELECT PERCENTILE_CONT(0.25) WITHIN GROUP (ORDER BY salary) AS lower_quartile,
       PERCENTILE_CONT(0.75) WITHIN GROUP (ORDER BY salary) AS upper_quartile
FROM employees
-- spread of salaries by contract
SELECT contract, STDDEV(salary) AS deviation, STDDEV(salary) / AVG(salary) AS variation FROM employees GROUP BY contract
-- variance of a bounded column
SELECT VARIANCE(gross) AS sample, VAR_POP(gross) AS population, STDDEV_POP(overtime_hours) AS overtime FROM payslips
-- staff in each pay band
SELECT b.band, e.gender, COUNT(*) AS staff
FROM employees e JOIN pay_bands b ON e.salary >= b.low AND e.salary < b.high
GROUP BY b.band, e.gender
-- every department, even an empty one
SELECT d.name, COUNT(e.id) AS staff
FROM departments d LEFT JOIN employees e ON e.department_id = d.id AND e.contract = 'full-time'
GROUP BY d.name
-- the wage bill, month by month and to date
SELECT MONTH(paid_on) AS month, SUM(gross) AS bill, SUM(SUM(gross)) OVER (ORDER BY MONTH(paid_on)) AS to_date
FROM payslips GROUP BY MONTH(paid_on) ORDER BY month
-- effective tax rate by grade
SELECT e.grade, SUM(p.tax) / NULLIF(SUM(p.gross), 0) AS rate
FROM payslips p INNER JOIN employees e ON e.id = p.employee_id
GROUP BY e.grade
-- annual pay of those paid all year
SELECT COUNT(*) AS staff, AVG(pay) AS mean_pay, QUANTILE_CONT(pay, 0.9) AS top_decile
FROM (
    SELECT employee_id, SUM(gross + COALESCE(bonus, 0)) AS pay FROM payslips GROUP BY employee_id HAVING COUNT(*) = 12
) AS annual
-- who had a bonus
WITH bonuses AS (SELECT employee_id, BOOL_OR(bonus IS NOT NULL) AS had_bonus FROM payslips GROUP BY employee_id)
SELECT e.gender, AVG(CASE WHEN b.had_bonus THEN 1.0 ELSE 0.0 END) AS share
FROM employees e JOIN bonuses b ON b.employee_id = e.id
GROUP BY e.gender
-- months in which pay rose
SELECT COUNT(*) FILTER (WHERE gross > previous) AS rises, COUNT(previous) AS comparable,
       AVG(ABS(gross - previous)) AS change
FROM (SELECT gross, LAG(gross) OVER (PARTITION BY employee_id ORDER BY paid_on) AS previous FROM payslips) AS steps
-- the month in which earnings pass a threshold
WITH running AS (
    SELECT employee_id, paid_on, SUM(gross) OVER (PARTITION BY employee_id ORDER BY paid_on) AS to_date FROM payslips
), passed AS (
    SELECT employee_id, MIN(paid_on) AS passed_on FROM running WHERE to_date > 12570 GROUP BY employee_id
)
SELECT MONTH(passed_on) AS month, COUNT(*) AS staff FROM passed GROUP BY month
-- each employee's latest payslip
WITH latest AS (
    SELECT * FROM payslips QUALIFY ROW_NUMBER() OVER (PARTITION BY employee_id ORDER BY paid_on DESC) = 1
)
SELECT e.contract, AVG(l.gross - l.tax) AS net
FROM latest l JOIN employees e ON e.id = l.employee_id GROUP BY e.contract
-- payslips well above the employee's own mean
SELECT COUNT(*) AS payslips FROM payslips p
WHERE p.gross > 1.05 * (SELECT AVG(q.gross) FROM payslips q WHERE q.employee_id = p.employee_id)
-- sick days per head
SELECT d.division, SUM(a.days) / COUNT(DISTINCT e.id) AS days_per_head
FROM employees e
JOIN departments d ON d.id = e.department_id
LEFT JOIN absences a ON a.employee_id = e.id AND a.kind = 'sick'
GROUP BY d.division
-- staff who had no training
SELECT grade, COUNT(*) AS staff FROM employees
WHERE id NOT IN (SELECT employee_id FROM absences WHERE kind = 'training')
GROUP BY grade
-- overtime against absence, from two summaries
WITH overtime AS (SELECT employee_id, SUM(overtime_hours) AS hours FROM payslips GROUP BY 1),
     away AS (SELECT employee_id, SUM(days) AS days FROM absences GROUP BY 1)
SELECT hours >= 40 AS heavy_overtime, COUNT(*) AS staff, AVG(COALESCE(days, 0)) AS days_away
FROM overtime LEFT JOIN away USING (employee_id)
GROUP BY 1
-- common job titles
SELECT title, COUNT(*) AS staff, AVG(rating) AS rating FROM employees GROUP BY title HAVING COUNT(*) > 20
-- salary by role, ignoring seniority
SELECT UPPER(REPLACE(title, 'Senior ', '')) AS role, STARTS_WITH(title, 'Senior') AS senior, AVG(salary) AS salary
FROM employees GROUP BY 1, 2
-- length of service
SELECT DATE_DIFF('year', hired_on, DATE '2024-12-31') AS years, COUNT(*) AS staff,
       EXP(AVG(LN(salary))) AS geometric_mean
FROM employees GROUP BY years ORDER BY years
-- headcount by gender and contract, with every margin
SELECT gender, contract, GROUPING(gender, contract) AS level, COUNT(*) AS staff, SUM(salary) AS salaries
FROM employees GROUP BY CUBE (gender, contract)
-- departments ranked by their wage bill
SELECT d.name, SUM(p.gross) AS bill, RANK() OVER (ORDER BY SUM(p.gross) DESC) AS position
FROM payslips p JOIN employees e ON e.id = p.employee_id JOIN departments d ON d.id = e.department_id
GROUP BY d.name
-- pay by component
SELECT component, SUM(amount) AS total, COUNT(DISTINCT employee_id) AS staff
FROM (
    SELECT employee_id, 'base' AS component, gross AS amount FROM payslips
    UNION ALL
    SELECT employee_id, 'bonus', bonus FROM payslips WHERE bonus IS NOT NULL
) AS pay
GROUP BY component
