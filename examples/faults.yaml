# Five kinds of fault. The model is judged on machines that it has not seen.
data: data/machines.csv
target: fault
group: machine
min_recall: {leak: 0.7}
time: 1m
