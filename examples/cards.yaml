# A fraud is confirmed after three days, and the team can check four alerts a day.
data: data/cards.csv
target: fraud
time_column: time
entity: card
label_delay: 3d
alert_budget: 4/day
time: 1m
