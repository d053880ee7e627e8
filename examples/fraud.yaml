# Missing a fraud costs its amount, and checking an honest payment costs 5.
data: data/payments.csv
target: fraud
time_column: date
costs:
  0: {1: 5}
  1: {0: 1}
cost_column: amount
time: 1m
