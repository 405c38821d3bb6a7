-- orders and buyers by segment
SELECT c.segment, COUNT(*) AS orders, COUNT(DISTINCT c.id) AS buyers
FROM customers c JOIN orders o ON o.customer_id = c.id
GROUP BY c.segment
-- monthly revenue
SELECT DATE_TRUNC('month', o.ordered_on) AS month, SUM(i.quantity * i.price * (1 - COALESCE(i.discount, 0))) AS revenue
FROM orders o JOIN order_items i ON i.order_id = o.id
WHERE o.status <> 'cancelled'
GROUP BY 1 ORDER BY 1
-- line items alone, owned through their order
SELECT COUNT(*) AS lines, SUM(quantity) AS units, AVG(price) AS mean_price, AVG(discount) AS mean_discount
FROM order_items
-- returns alone, owned through two links
SELECT reason, COUNT(*) AS returns, SUM(refund) AS refunded FROM returns GROUP BY reason
-- refunds by segment, through every link
SELECT c.segment, COUNT(*) AS returns, AVG(r.refund) AS mean_refund
FROM returns r
JOIN order_items i ON i.id = r.item_id
JOIN orders o ON o.id = i.order_id
JOIN customers c ON c.id = o.customer_id
GROUP BY c.segment
-- returns per line by category
SELECT p.category, COUNT(r.item_id) / COUNT(*) AS return_rate
FROM order_items i
JOIN products p ON p.id = i.product_id
LEFT JOIN returns r ON r.item_id = i.id
GROUP BY p.category
-- margin by region and category
SELECT s.region, p.category, SUM(i.quantity * (i.price - p.cost)) AS margin
FROM orders o
JOIN stores s ON s.id = o.store_id
JOIN order_items i ON i.order_id = o.id
JOIN products p ON p.id = i.product_id
GROUP BY ALL
-- every store, even one with no orders
SELECT s.name, COUNT(o.id) AS orders, COALESCE(SUM(o.shipping), 0) AS shipping
FROM stores s LEFT JOIN orders o ON o.store_id = s.id
GROUP BY s.name ORDER BY s.name
-- orders at the large stores
SELECT channel, COUNT(*) AS orders FROM orders
WHERE store_id IN (SELECT id FROM stores WHERE floor_area > 500)
GROUP BY channel
-- customers who never ordered, by an anti-join
SELECT c.segment, COUNT(*) AS customers
FROM customers c LEFT JOIN orders o ON o.customer_id = c.id
WHERE o.id IS NULL
GROUP BY c.segment
-- basket size and value
WITH baskets AS (
    SELECT order_id, SUM(quantity) AS units, SUM(quantity * price) AS value FROM order_items GROUP BY order_id
)
SELECT o.channel, AVG(b.units) AS units, AVG(b.value) AS mean_value, MEDIAN(b.value) AS median_value
FROM baskets b JOIN orders o ON o.id = b.order_id
GROUP BY o.channel
-- lifetime value, counting those who bought nothing
WITH spend AS (
    SELECT o.customer_id, SUM(i.quantity * i.price) AS total
    FROM orders o JOIN order_items i ON i.order_id = o.id
    GROUP BY o.customer_id
)
SELECT c.newsletter, COUNT(*) AS customers, AVG(COALESCE(s.total, 0)) AS lifetime_value
FROM customers c LEFT JOIN spend s ON s.customer_id = c.id
GROUP BY c.newsletter
-- recency and frequency
WITH history AS (
    SELECT customer_id, COUNT(*) AS orders, DATE '2025-01-01' - MAX(ordered_on) AS idle_days
    FROM orders GROUP BY customer_id
)
SELECT CASE WHEN idle_days <= 30 THEN 'active' WHEN idle_days <= 120 THEN 'cooling' ELSE 'lapsed' END AS recency,
       orders >= 4 AS frequent, COUNT(*) AS customers
FROM history GROUP BY recency, frequent
-- channel of the first order
SELECT first_channel, COUNT(*) AS customers
FROM (SELECT customer_id, ARG_MIN(channel, id) AS first_channel FROM orders GROUP BY customer_id) AS firsts
GROUP BY first_channel
-- days between orders
SELECT AVG(gap) AS mean_gap, MEDIAN(gap) AS median_gap
FROM (
    SELECT ordered_on - LAG(ordered_on) OVER (PARTITION BY customer_id ORDER BY ordered_on, id) AS gap FROM orders
) AS gaps
WHERE gap IS NOT NULL
-- new and repeat orders by quarter
WITH numbered AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY ordered_on, id) AS nth FROM orders
)
SELECT QUARTER(ordered_on) AS quarter, COUNT(*) FILTER (WHERE nth = 1) AS first_orders,
       COUNT(*) FILTER (WHERE nth > 1) AS repeat_orders
FROM numbered GROUP BY 1
-- category of the dearest line in each order
SELECT p.category, COUNT(*) AS orders
FROM (
    SELECT order_id, product_id FROM order_items
    QUALIFY ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY price DESC, id) = 1
) AS dearest
JOIN products p ON p.id = dearest.product_id
GROUP BY p.category
-- buyers who never wrote a review
SELECT segment, COUNT(*) AS customers FROM customers c
WHERE EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id)
  AND NOT EXISTS (SELECT 1 FROM reviews r WHERE r.customer_id = c.id)
GROUP BY segment
-- orders that hold a toy
SELECT channel, COUNT(*) AS orders FROM orders
WHERE id IN (SELECT i.order_id FROM order_items i JOIN products p ON p.id = i.product_id WHERE p.category = 'toys')
GROUP BY channel
-- the three cities with most customers
SELECT city, COUNT(*) AS customers FROM customers GROUP BY city ORDER BY customers DESC, city LIMIT 3
-- customers by email domain
SELECT LOWER(SPLIT_PART(email, '@', 2)) AS domain, COUNT(*) AS customers FROM customers GROUP BY domain
-- coupon families
SELECT COALESCE(SPLIT_PART(coupon, '-', 1), 'none') AS family, COUNT(*) AS orders,
       AVG(TRY_CAST(RIGHT(coupon, 2) AS INTEGER)) AS percent_off
FROM orders GROUP BY family
-- orders by region and channel, with subtotals
SELECT s.region, o.channel, COUNT(*) AS orders, SUM(o.shipping) AS shipping
FROM orders o JOIN stores s ON s.id = o.store_id
GROUP BY ROLLUP (s.region, o.channel)
-- each channel's share of orders
SELECT channel, COUNT(*) AS orders, 100.0 * COUNT(*) / SUM(COUNT(*)) OVER () AS percent FROM orders GROUP BY channel
-- price per unit and share sold at a discount
SELECT p.category, SUM(i.quantity * i.price) / SUM(i.quantity) AS unit_price,
       SUM(i.quantity) FILTER (WHERE i.discount > 0) / SUM(i.quantity) AS discounted
FROM order_items i, products p
WHERE p.id = i.product_id
GROUP BY p.category
-- distinct orders and products by channel
SELECT o.channel, COUNT(DISTINCT o.id) AS orders, COUNT(DISTINCT i.product_id) AS products
FROM orders o JOIN order_items i ON i.order_id = o.id
GROUP BY o.channel
-- categories bought together
SELECT pa.category AS one, pb.category AS other, COUNT(*) AS pairs
FROM order_items a
JOIN order_items b ON b.order_id = a.order_id
JOIN products pa ON pa.id = a.product_id
JOIN products pb ON pb.id = b.product_id
WHERE pa.category < pb.category
GROUP BY 1, 2
-- ratings by decade of birth
SELECT c.birth_year // 10 * 10 AS decade, AVG(r.stars) AS stars, STDDEV(r.stars) AS spread
FROM reviews r JOIN customers c ON c.id = r.customer_id
WHERE c.birth_year IS NOT NULL
GROUP BY decade
