-- same: parts of dates
ISOYEAR(d); YEARWEEK(t); WEEKDAY(d); DECADE(d); CENTURY(t); HOUR(d); EPOCH(t); EPOCH(d); EPOCH(c)
DATE_PART('years', t); DATEPART('dayofweek', d); EXTRACT(dayofyear FROM t); EXTRACT('mins' FROM t)
EXTRACT(epoch FROM t); EXTRACT(isoyear FROM t); YEAR(d - n::INT); MONTH(t - INTERVAL 1 MONTH); DAYNAME(d); MONTHNAME(t)
-- same: truncating and making dates
DATE_TRUNC('hour', t); DATE_TRUNC('minutes', t); DATE_TRUNC('second', t); DATE_TRUNC('hour', d)
DATE_TRUNC('weeks', t)::DATE; LAST_DAY(d); LAST_DAY(t); MAKE_DATE(YEAR(d), MONTH(e), 28); MAKE_DATE(2000, 2, 29)
-- same: DATE_DIFF
DATE_DIFF('year', d, e); DATE_DIFF('quarter', t, u); DATEDIFF('month', t, e); DATE_DIFF('week', t, u)
DATE_DIFF('days', t, u); DATE_DIFF('hour', t, u); DATE_DIFF('minute', d, u); DATE_DIFF('second', t, u)
DATE_DIFF('minute', c, TIME '12:30:30'); DATE_DIFF('month', DATE '2020-01-31', d)
-- same: DATE_SUB and AGE
DATE_SUB('year', d, e); DATE_SUB('quarter', t, u); DATESUB('month', t, u); DATE_SUB('week', t, u)
DATE_SUB('day', t, u); DATE_SUB('hour', t, u); DATE_SUB('minute', d, u); DATE_SUB('second', t, u)
DATE_SUB('hour', c, TIME '12:30:30'); EXTRACT(year FROM AGE(t, u)); DATE_PART('month', AGE(d, e))
YEAR(AGE(DATE '2023-02-28', d))
-- same: differences of timestamps
EPOCH(t - u); EXTRACT(epoch FROM (t - d)); EXTRACT(day FROM t - u); HOUR(t - u); DATE_PART('minute', t - u)
t - u > INTERVAL 30 DAY; INTERVAL '1 year' <= (t - u); t - u BETWEEN -INTERVAL 2 MONTH AND n * INTERVAL '36 hours'
-- same: adding intervals
(d + INTERVAL (n) DAY)::DATE; t - INTERVAL (n + 1) MONTH; t + n * INTERVAL 1 DAY; t - INTERVAL 90 MINUTE * n
INTERVAL '3 months' + t; t + INTERVAL '90' DAY; t + INTERVAL '1 day 1 month -3 hours'; d + INTERVAL 5 HOUR
(d - INTERVAL '1 year 2 weeks')::DATE; t + '3 days'::INTERVAL; t + (INTERVAL 1 DAY - INTERVAL 1 MONTH)
DATE_ADD(t, INTERVAL 2 QUARTER); DATE_ADD(d, 3); 3 + d
-- same: STRFTIME
STRFTIME(t, '%Y-%m'); STRFTIME(d, '%a'); STRFTIME(t, '%-d/%-m/%y at %-I:%M %p'); STRFTIME('%B %Y', d)
STRFTIME(t, '%c.%f'); STRFTIME(d, '%G-W%V-%u'); STRFTIME(d, '%j %U %W %w %h %A 100%%'); STRFTIME(t, '%d %H %Y %I %y')
STRFTIME(d, '%Y\1%%%m'); STRFTIME(d, '%T'); STRFTIME(d, 'none'); STRFTIME(d, '%Y %j %U %W %w %A')
-- same: STRPTIME
STRPTIME(STRFTIME(t, '%d/%m/%Y %H:%M'), '%d/%m/%Y %H:%M'); STRPTIME(STRFTIME(d, '%Y%m%d'), '%Y%m%d')
STRPTIME(STRFTIME(t, '%-d %b %y %-I%p'), '%-d %b %y %I%p'); STRPTIME(UPPER(STRFTIME(d, ' %B  %Y')), '%B %Y')
STRPTIME(t::TEXT || IF(t = DATE_TRUNC('second', t), '.5', ''), '%Y-%m-%d %H:%M:%S.%f'); TRY_STRPTIME(s, '%d.%m.%Y')
TRY_STRPTIME(s, '%H:%M'); TRY_STRPTIME(s, '%b'); TRY_STRPTIME(s, '%f')
-- same: searching text
CONTAINS(s, k); STARTS_WITH(s, k); ENDS_WITH(s, k); PREFIX(s, 'a'); SUFFIX(s, 'c'); POSITION(k IN s); STRPOS(s, 'é')
INSTR(s, k); SPLIT_PART(s, k, n % 4); SPLIT_PART(s, ',', 2)
-- same: changing text
REPLACE(s, k, '<>'); REPLACE(s, 'a', k); LTRIM(s); RTRIM(s); TRIM(s); TRIM(s, k); LTRIM(s, 'a '); RTRIM(s, k)
TRIM(LEADING 'a' FROM s); TRIM(BOTH FROM s); LPAD(s, n::INT, 'xé'); RPAD(s, 6, '.'); REVERSE(s); STRIP_ACCENTS(s)
CONCAT_WS(', ', s, n, k); CONCAT_WS(k, s, 'z'); CONCAT(s, n, k, d)
-- same: patterns
REGEXP_MATCHES(s, '\d+'); REGEXP_MATCHES(s, '^A', 'i'); REGEXP_FULL_MATCH(s, '[a-c,]+|\pL{2,9}'); s ~ 'b'; s !~ 'b$'
s ~* 'É'; s SIMILAR TO 'a.*'; s NOT SIMILAR TO '(?i)[[:alpha:]]*'; s LIKE '%!%%' ESCAPE '!'
s NOT ILIKE 'A\_%' ESCAPE '\'; REGEXP_EXTRACT(s, '\d+'); REGEXP_EXTRACT(s, '(A)(?:,)(.)', 2, 'i')
REGEXP_REPLACE(s, '(\w)(.*)', '\2\1\\'); REGEXP_REPLACE(s, '[^a-z]+', '_', 'g'); REGEXP_REPLACE(s, 'A|', '[\0]', 'gi')
-- same: numbers
TRUNC(x); TRUNC(x, 1); TRUNC(n); MOD(n, 3); MOD(x, 2); CBRT(x); PI(); SIN(x); COS(n); TAN(x); ASIN(x / 100)
ACOS(x / 100); ATAN(x); ATAN2(x, n); RADIANS(x); DEGREES(x); x::TEXT
-- null: where DuckDB raises, or leaves the calendar
MAKE_DATE(2023, 2, 29 + n * 0); MAKE_DATE(1900, 2, 29); MAKE_DATE(n - 99, 1, 1); ASIN(2 + ABS(x)); LPAD(k, 9, '')
STRPTIME(s || '?', '%Y'); STRPTIME('infinity', '%Y'); t + INTERVAL (ABS(n) + 9000) YEAR; STRPTIME('24:00', '%H:%M')
-- null: text that would be too long to make or to look for
LPAD(s, 10001, 'x'); REPLACE(LPAD(s, 9000, 'x'), 'x', 'xx'); STRPOS(s, LPAD(k, 1001, 'x'))
REGEXP_REPLACE(LPAD(s, 600, 'x'), '', LPAD('', 20, '-'), 'g'); REGEXP_REPLACE(LPAD(s, 2501, 'x'), '.+', '\0\0\0\0')
-- bad_pattern: is not supported from
s ~ '\B'; s ~ '\C'; s ~ '(a)\1'; s ~ 'a(?=b)'; s ~ '[a'; s ~ '\Qa'; s ~ '[+-[:a:]a{999}b{999}]'
-- bad_pattern: not a valid regular expression
s ~ '(a'; s ~ 'a)'; s ~ '*a'; s ~ '[z-a]'; s ~ '\p{Nothing}'
-- bad_pattern: could take too long
REGEXP_REPLACE(s, 'a.*b|a', '', 'g'); REGEXP_REPLACE(s, '(a+|b)c', '', 'g'); REGEXP_REPLACE(s, 'a{2,}b', '', 'g')
-- bad_pattern: names no group
REGEXP_REPLACE(s, '(a)', '\2'); REGEXP_REPLACE(s, 'a', '\n'); REGEXP_REPLACE(s, 'a', '\')
-- bad_pattern: ends with its escape
s LIKE 'a!' ESCAPE '!'
-- bad_pattern: The format
STRFTIME(d, '%Q'); STRFTIME(d, '%'); STRPTIME(s, '%j'); STRPTIME(s, '%Y %y'); STRPTIME(s, 'x')
-- too_large: characters
s ~ '(a{40}){40}'; s ~ '\pL{60}'; s ~ '(a{0000000001}){100}'; s ~ LPAD('', 1001, 'a'); STRFTIME(d, LPAD('', 101, 'a'))
REGEXP_REPLACE(s, 'a{0,200}b', '', 'g')
-- unsupported: single quotes
s ~ k; REGEXP_REPLACE(s, 'a', k); STRFTIME(d, k); STRPTIME(s, k)
-- unsupported: whole numbers
d + INTERVAL (x) DAY; d + INTERVAL '1.5 days'; d + 1.5 * INTERVAL 1 DAY; d + s::INTERVAL
-- unsupported: Use one of
DATE_DIFF('dow', d, e); DATE_TRUNC('decade', d); EXTRACT(day FROM AGE(d, e)); YEAR(t - u); d + INTERVAL 1 MILLISECOND
-- unsupported: is not supported
t - u; AGE(t, u); INTERVAL 1 DAY; n > INTERVAL 1 DAY; DATE_SUB(d, INTERVAL 1 DAY); REGEXP_EXTRACT(s, 'a', n)
REGEXP_MATCHES(s, 'a', 'g'); s LIKE 'a' ESCAPE 'ab'; s SIMILAR TO 'a' ESCAPE '!'
-- type_mismatch: cannot take
x // 2; DAYNAME(c); c + INTERVAL 1 HOUR; REVERSE(n)
