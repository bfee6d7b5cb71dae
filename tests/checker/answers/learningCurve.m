function [train, held_out] = learningCurve(X, y, Xval, yval, lambda)
  for i = 1:rows(X)
    theta = trainLinearReg(X(1:i, :), y(1:i), lambda);
    train(i) = sumsqr(X(1:i, :) * theta - y(1:i)) / (2 * i);
    held_out(i) = linearRegCostFunction(Xval, yval, theta, 0);
  end
end
