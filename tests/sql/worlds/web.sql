-- visitors by number of visits
SELECT visits, COUNT(*) AS visitors
FROM (SELECT user_id, COUNT(*) AS visits FROM sessions GROUP BY user_id) AS counted
GROUP BY visits ORDER BY visits
-- weekly active users
SELECT DATE_TRUNC('week', started_at) AS week, COUNT(DISTINCT user_id) AS active
FROM sessions GROUP BY week ORDER BY week
-- sessions by hour
SELECT HOUR(started_at) AS hour, COUNT(*) AS sessions, AVG(seconds) / 60 AS minutes FROM sessions GROUP BY hour
-- monthly cohorts
SELECT DATE_TRUNC('month', u.signed_up) AS cohort, DATE_DIFF('month', u.signed_up, s.started_at::DATE) AS months_on,
       COUNT(DISTINCT u.user_id) AS active
FROM users u JOIN sessions s USING (user_id)
GROUP BY cohort, months_on
-- cohorts by first session
WITH firsts AS (SELECT user_id, MIN(started_at) AS first_at FROM sessions GROUP BY user_id)
SELECT STRFTIME(f.first_at, '%Y-%m') AS cohort, COUNT(DISTINCT f.user_id) AS users,
       COUNT(DISTINCT CASE WHEN s.started_at >= f.first_at + INTERVAL 30 DAY THEN s.user_id END) AS retained
FROM firsts f JOIN sessions s ON s.user_id = f.user_id
GROUP BY 1
-- retention in the second week
SELECT u.plan, COUNT(DISTINCT s.user_id) / COUNT(DISTINCT u.user_id) AS retained
FROM users u
LEFT JOIN sessions s ON s.user_id = u.user_id
  AND CAST(s.started_at AS DATE) BETWEEN u.signed_up + 7 AND u.signed_up + 13
GROUP BY u.plan
-- retention from month to month, by a self-join
WITH active AS (SELECT DISTINCT user_id, MONTH(started_at) AS month FROM sessions)
SELECT a.month, COUNT(*) AS active, COUNT(b.user_id) AS back_next_month
FROM active a LEFT JOIN active b ON b.user_id = a.user_id AND b.month = a.month + 1
GROUP BY a.month
-- a funnel of flags
WITH steps AS (
    SELECT user_id, BOOL_OR(action = 'view') AS viewed, BOOL_OR(action = 'cart') AS carted,
           BOOL_OR(action = 'buy') AS bought
    FROM events JOIN sessions USING (session_id) GROUP BY user_id
)
SELECT COUNT_IF(viewed) AS viewed, COUNT_IF(viewed AND carted) AS carted,
       COUNT_IF(viewed AND carted AND bought) AS bought
FROM steps
-- a funnel in order, within a session
WITH steps AS (
    SELECT session_id, MIN(occurred_at) FILTER (WHERE action = 'view') AS viewed_at,
           MIN(CASE WHEN action = 'cart' THEN occurred_at END) AS carted_at,
           MAX(occurred_at) FILTER (WHERE action = 'buy') AS bought_at
    FROM events GROUP BY session_id
)
SELECT device, COUNT(viewed_at) AS viewed, COUNT(*) FILTER (WHERE carted_at > viewed_at) AS carted,
       COUNT(*) FILTER (WHERE carted_at > viewed_at AND bought_at > carted_at) AS bought
FROM steps JOIN sessions USING (session_id) GROUP BY device
-- an experiment's revenue per user
WITH per_user AS (
    SELECT u.user_id, u.variant, COALESCE(SUM(e.revenue), 0) AS revenue
    FROM users u LEFT JOIN sessions s ON s.user_id = u.user_id LEFT JOIN events e ON e.session_id = s.session_id
    GROUP BY u.user_id, u.variant
)
SELECT variant, COUNT(*) AS users, AVG(revenue) AS revenue, VARIANCE(revenue) AS variance FROM per_user GROUP BY variant
-- bounce rate
SELECT s.device, AVG(CASE WHEN e.n = 1 THEN 1 ELSE 0 END) AS bounce_rate
FROM sessions s JOIN (SELECT session_id, COUNT(*) AS n FROM events GROUP BY session_id) e USING (session_id)
GROUP BY s.device
-- top pages
SELECT path, COUNT(*) AS views FROM events WHERE action = 'view' GROUP BY path ORDER BY views DESC, path LIMIT 4
-- landing pages
SELECT landing, COUNT(*) AS sessions
FROM (SELECT session_id, ARG_MIN(path, occurred_at) AS landing FROM events GROUP BY session_id) AS landings
GROUP BY landing
-- what follows what
SELECT action, COALESCE(next_action, 'exit') AS next_step, COUNT(*) AS moves
FROM (
    SELECT action, LEAD(action) OVER (PARTITION BY session_id ORDER BY occurred_at) AS next_action FROM events
) AS moves
GROUP BY 1, 2
-- load time percentiles
SELECT s.device, QUANTILE_CONT(e.load_ms, 0.5) AS p50, QUANTILE_CONT(e.load_ms, 0.95) AS p95
FROM events e JOIN sessions s ON s.session_id = e.session_id
GROUP BY s.device
-- sections of the site
SELECT SPLIT_PART(path, '/', 2) AS section, COUNT(*) AS hits, COUNT(DISTINCT session_id) AS sessions
FROM events WHERE path LIKE '/_%' GROUP BY section
-- revenue for every campaign
SELECT c.name, SUM(e.revenue) AS revenue, COUNT(e.revenue) AS purchases
FROM campaigns c LEFT JOIN sessions s ON s.campaign_id = c.campaign_id LEFT JOIN events e ON e.session_id = s.session_id
GROUP BY c.name
-- sessions by medium, with those from no campaign
SELECT COALESCE(c.medium, 'organic') AS medium, COUNT(*) AS sessions
FROM sessions s LEFT JOIN campaigns c USING (campaign_id) GROUP BY 1
-- abandoned carts
SELECT device, COUNT(*) AS sessions FROM sessions s
WHERE session_id IN (SELECT session_id FROM events WHERE action = 'cart')
  AND NOT EXISTS (SELECT 1 FROM events e WHERE e.session_id = s.session_id AND e.action = 'buy')
GROUP BY device
-- users on several devices
SELECT u.country, COUNT(*) AS users
FROM users u
WHERE u.user_id IN (SELECT user_id FROM sessions GROUP BY user_id HAVING COUNT(DISTINCT device) > 1)
GROUP BY u.country
-- sessions credited to the first referrer
SELECT first_referrer, COUNT(*) AS sessions
FROM (
    SELECT FIRST_VALUE(COALESCE(referrer, 'direct')) OVER (PARTITION BY user_id ORDER BY started_at, session_id)
           AS first_referrer
    FROM sessions
) AS credited
GROUP BY first_referrer
-- bursts of sessions, split at a gap of three days
WITH gaps AS (
    SELECT user_id, DATE_DIFF('hour',
           LAG(started_at) OVER (PARTITION BY user_id ORDER BY started_at), started_at) AS hours,
           started_at
    FROM sessions
), numbered AS (
    SELECT user_id, SUM(CASE WHEN hours <= 72 THEN 0 ELSE 1 END) OVER (
        PARTITION BY user_id ORDER BY started_at ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
    ) AS burst
    FROM gaps
), bursts AS (SELECT user_id, burst, COUNT(*) AS sessions FROM numbered GROUP BY user_id, burst)
SELECT COUNT(*) AS bursts, AVG(sessions) AS sessions_each FROM bursts
-- seconds between events
SELECT action, AVG(EPOCH(occurred_at) - EPOCH(previous_at)) AS seconds
FROM (
    SELECT action, occurred_at, LAG(occurred_at) OVER (PARTITION BY session_id ORDER BY occurred_at) AS previous_at
    FROM events
) AS steps
GROUP BY action
-- growth in sign-ups
SELECT MONTH(signed_up) AS month, COUNT(*) AS users, COUNT(*) - LAG(COUNT(*)) OVER (ORDER BY MONTH(signed_up)) AS change
FROM users GROUP BY MONTH(signed_up)
-- active users by plan and device, with margins
SELECT plan, device, COUNT(DISTINCT user_id) AS users, GROUPING(plan) AS all_plans
FROM users JOIN sessions USING (user_id) GROUP BY CUBE (plan, device)
