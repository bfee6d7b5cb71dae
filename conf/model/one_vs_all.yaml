# One logistic regression for each class, as in the course's exercise 3.
kind: one_vs_all
hidden: 25
activation: sigmoid
output: sigmoid
