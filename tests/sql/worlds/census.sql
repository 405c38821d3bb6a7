-- the age pyramid
SELECT FLOOR(age / 10) * 10 AS decade, sex, COUNT(*) AS people FROM people GROUP BY decade, sex ORDER BY decade, sex
-- income by age band
SELECT b.label, COUNT(*) AS people, MEDIAN(p.income) AS median_income
FROM people p JOIN age_bands b ON p.age BETWEEN b.youngest AND b.oldest
GROUP BY b.label
-- weighted population and mean age
SELECT a.region, SUM(p.weight) AS population, SUM(p.weight * p.age) / SUM(p.weight) AS mean_age
FROM people p JOIN areas a ON a.code = p.area_code
GROUP BY a.region
-- the ninety-ten ratio
SELECT QUANTILE_CONT(income, 0.9) / QUANTILE_CONT(income, 0.1) AS ratio FROM people
-- median age by education
SELECT education, PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY age) AS median_age FROM people GROUP BY education
-- mean income with its standard error
SELECT education, AVG(income) AS mean, STDDEV_SAMP(income) / SQRT(COUNT(income)) AS standard_error
FROM people GROUP BY education
-- variance of log income
SELECT sex, VAR_POP(LN(income)) AS inequality FROM people WHERE income > 0 GROUP BY sex
-- low income in town and country
SELECT a.urban, 100.0 * SUM(CASE WHEN p.income < 15000 THEN 1 ELSE 0 END) / COUNT(p.income) AS percent
FROM people p LEFT JOIN areas a ON a.code = p.area_code
GROUP BY a.urban
-- languages spoken
SELECT language, COUNT(*) AS speakers FROM people GROUP BY language ORDER BY speakers DESC, language
-- tenure, where blanks are a group
SELECT tenure, married, COUNT(*) AS people FROM people GROUP BY tenure, married
-- employment rate
SELECT p.sex, COUNT(DISTINCT j.person_id) / COUNT(DISTINCT p.id) AS employed
FROM people p LEFT JOIN jobs j ON j.person_id = p.id
WHERE p.age BETWEEN 16 AND 64
GROUP BY p.sex
-- working age and out of work
SELECT education, COUNT(*) AS people FROM people
WHERE age < 65 AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.person_id = people.id)
GROUP BY education
-- people who work more than forty hours in all
SELECT sex, COUNT(*) AS people FROM people p
WHERE (SELECT SUM(hours) FROM jobs j WHERE j.person_id = p.id) > 40
GROUP BY sex
-- industry of the main job
WITH main AS (
    SELECT person_id, industry, hours FROM jobs
    QUALIFY ROW_NUMBER() OVER (PARTITION BY person_id ORDER BY hours DESC, industry) = 1
)
SELECT industry, COUNT(*) AS workers, AVG(hours) AS hours FROM main GROUP BY industry
-- pay per hour worked
SELECT j.industry, p.sex, SUM(j.hours * j.hourly_pay) / SUM(j.hours) AS hourly_pay
FROM jobs j, people p
WHERE p.id = j.person_id AND j.hourly_pay IS NOT NULL
GROUP BY j.industry, p.sex
-- commutes outside the towns
SELECT COUNT(commute_km) AS commuters, QUANTILE_CONT(commute_km, 0.75) AS upper_quartile, AVG(CEIL(commute_km)) AS km
FROM jobs JOIN people ON people.id = jobs.person_id
WHERE area_code NOT IN (SELECT code FROM areas WHERE urban)
-- population by region and area, with labelled totals
SELECT CASE WHEN GROUPING(a.region) = 1 THEN 'all' ELSE a.region END AS region_label,
       COALESCE(a.name, 'all') AS area_label, COUNT(*) AS people
FROM people p JOIN areas a ON a.code = p.area_code
GROUP BY ROLLUP (a.region, a.name)
-- education as a share of each sex
SELECT sex, education, COUNT(*) / SUM(COUNT(*)) OVER (PARTITION BY sex) AS share FROM people GROUP BY sex, education
-- graduates in every area
SELECT a.name, COUNT(p.id) FILTER (WHERE p.education IN ('bachelor', 'postgraduate')) AS graduates
FROM people p RIGHT JOIN areas a ON a.code = p.area_code
GROUP BY a.name
-- a histogram of income, with a top code
SELECT LEAST(FLOOR(income / 20000), 4) * 20000 AS bracket, COUNT(*) AS people
FROM people WHERE income IS NOT NULL GROUP BY bracket ORDER BY bracket
-- medians do not add up
SELECT sex, MEDIAN(age) AS median_age, AVG(age) AS mean_age FROM people GROUP BY ROLLUP (sex)
