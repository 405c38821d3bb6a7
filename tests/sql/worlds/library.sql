-- loans by kind of member and genre
SELECT kind, genre, COUNT(*) AS loans
FROM loans JOIN members USING (member_id) JOIN books USING (book_id) GROUP BY kind, genre
-- borrowers at every branch
SELECT b.branch, COUNT(l.loan_id) AS loans, COUNT(DISTINCT l.member_id) AS borrowers
FROM branches b LEFT JOIN loans l ON l.branch_id = b.branch_id
GROUP BY b.branch
-- share returned late
SELECT branch, AVG((returned_on > due_on)::INT) AS late, COUNT(*) FILTER (WHERE returned_on IS NULL) AS still_out
FROM loans JOIN branches USING (branch_id) GROUP BY branch
-- how long books are kept
SELECT genre, MEDIAN(returned_on - borrowed_on) AS median_days,
       QUANTILE_DISC(returned_on - borrowed_on, 0.9) AS slow_days
FROM loans JOIN books USING (book_id) GROUP BY genre
-- fines by kind of member
SELECT m.kind, SUM(f.amount) AS charged, SUM(f.amount) FILTER (WHERE f.paid) / SUM(f.amount) AS collected
FROM fines f JOIN loans l USING (loan_id) JOIN members m USING (member_id)
GROUP BY m.kind
-- fines per loan, by renewals
SELECT l.renewals, AVG(COALESCE(f.total, 0)) AS fine
FROM loans l LEFT JOIN (SELECT loan_id, SUM(amount) AS total FROM fines GROUP BY loan_id) f ON f.loan_id = l.loan_id
GROUP BY l.renewals
-- members by number of loans, with zero
SELECT LEAST(loans, 10) AS loans, COUNT(*) AS members
FROM (
    SELECT m.member_id, COUNT(l.loan_id) AS loans
    FROM members m LEFT JOIN loans l USING (member_id) GROUP BY m.member_id
) AS counted
GROUP BY 1 ORDER BY 1
-- breadth of reading
WITH breadth AS (
    SELECT member_id, COUNT(DISTINCT genre) AS genres FROM loans JOIN books USING (book_id) GROUP BY member_id
)
SELECT genres, COUNT(*) AS members FROM breadth GROUP BY genres
-- favourite genres
WITH tally AS (SELECT member_id, genre, COUNT(*) AS n FROM loans JOIN books USING (book_id) GROUP BY member_id, genre),
     ranked AS (SELECT genre, RANK() OVER (PARTITION BY member_id ORDER BY n DESC) AS place FROM tally)
SELECT genre, COUNT(*) AS members FROM ranked WHERE place = 1 GROUP BY genre
-- readers in each month
SELECT month, COUNT(*) AS readers
FROM (SELECT DISTINCT member_id, DATE_TRUNC('month', borrowed_on) AS month FROM loans) AS active
GROUP BY month
-- loans and holds together
WITH activity AS (
    SELECT member_id, book_id, 'loan' AS source FROM loans
    UNION ALL
    SELECT member_id, book_id, 'hold' AS source FROM holds
)
SELECT source, genre, COUNT(*) AS requests FROM activity JOIN books USING (book_id) GROUP BY source, genre
-- holds on a book that the member also borrowed
SELECT COUNT(*) AS holds FROM holds h
WHERE EXISTS (SELECT 1 FROM loans l WHERE l.member_id = h.member_id AND l.book_id = h.book_id)
-- members with an unpaid fine
SELECT kind, COUNT(*) AS members FROM members
WHERE member_id IN (SELECT l.member_id FROM loans l JOIN fines f ON f.loan_id = l.loan_id WHERE NOT f.paid)
GROUP BY kind
-- late loans that drew no fine
SELECT COUNT(*) AS loans FROM loans l
WHERE returned_on > due_on AND NOT EXISTS (SELECT * FROM fines f WHERE f.loan_id = l.loan_id)
-- loans per member, by a correlated count
SELECT kind, AVG(n) AS loans_each
FROM (SELECT kind, (SELECT COUNT(*) FROM loans l WHERE l.member_id = m.member_id) AS n FROM members m) AS counted
GROUP BY kind
-- the five most borrowed books
SELECT book_id, COUNT(*) AS loans FROM loans GROUP BY book_id ORDER BY loans DESC, book_id LIMIT 5
-- members by postal district
SELECT SUBSTRING(postcode, 1, STRPOS(postcode, ' ') - 1) AS district, COUNT(*) AS members, AVG(age) AS age
FROM members GROUP BY district
-- loans by day of the week
SELECT DAYNAME(borrowed_on) AS weekday, COUNT(*) AS loans FROM loans GROUP BY weekday
-- long books, against the catalogue's mean
SELECT COUNT(*) AS loans, AVG(renewals) AS renewals FROM loans
WHERE book_id IN (SELECT book_id FROM books WHERE pages > (SELECT AVG(pages) FROM books))
-- loans by branch, by genre and in all
SELECT branch, genre, COUNT(*) AS loans, COUNT(DISTINCT member_id) AS borrowers
FROM loans JOIN branches USING (branch_id) JOIN books USING (book_id)
GROUP BY GROUPING SETS ((branch), (genre), ())
-- back within a fortnight
WITH visits AS (
    SELECT borrowed_on, LEAD(borrowed_on) OVER w AS next_on FROM loans
    WINDOW w AS (PARTITION BY member_id ORDER BY borrowed_on, loan_id)
)
SELECT EXTRACT(QUARTER FROM borrowed_on) AS quarter,
       COUNT_IF(next_on <= borrowed_on + INTERVAL 14 DAY) / COUNT(*) AS share
FROM visits GROUP BY 1
-- regular borrowers' span of use
SELECT COUNT(*) AS members, AVG(DATE_DIFF('day', first_on, last_on)) AS days, VAR_SAMP(renewals) AS renewal_variance
FROM (
    SELECT MIN(borrowed_on) AS first_on, MAX(borrowed_on) AS last_on, AVG(renewals) AS renewals
    FROM loans GROUP BY member_id HAVING COUNT(*) >= 5
) AS regulars
