description: Every resampler, with XGBoost alone
extends: default
prepare: {scale: standard}
learners: [xgboost]
