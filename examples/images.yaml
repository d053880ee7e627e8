# A folder per class. The backbones are downloaded on first use.
data: data/parts
time: 2m
