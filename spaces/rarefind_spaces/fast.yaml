description: Cheap resamplers with XGBoost and logistic regression, for large tables or a first look
extends: default
resamplers: [none, class_weights, random_under, smote]
learners: [xgboost, logistic_regression]
