description: GAN oversampling against SMOTE, class weights and nothing (needs the `deep` extra)
extends: deep
resamplers: [none, class_weights, smote, gan]
learners: [xgboost, logistic_regression, extra_trees]
