% Our own versions of the functions that solutions call, for where a student's folder lacks them:
% those that the course hands out, the student's from other exercises, and some of MATLAB's.
1;

function thetalab_supply(name, definition)
  if !any(exist(name) == [2, 3, 5]), eval(['function ', definition, '; end']); end
end

function [x, cost, iterations] = thetalab_minimise(f, x, varargin)
  options = optimset('GradObj', 'on', 'MaxIter', 400, 'TolFun', 1e-10, 'TolX', 1e-10);
  [x, cost, ~, told] = fminunc(f, x, options);
  iterations = told.iterations;
end

function s = thetalab_sum(x, varargin)
  whole = strcmp(varargin, 'all');
  if any(whole), x = x(:); end
  s = builtin('sum', x, varargin{!whole});
end

try
  sum(1, 'all');
catch
  eval('function s = sum(varargin), s = thetalab_sum(varargin{:}); end');
end

cellfun(@(row) thetalab_supply(regexp(row, '(\w+)\(', 'tokens', 'once'){1}, row), {
  'g = sigmoid(z), g = 1 ./ (1 + exp(-z))'
  'g = sigmoidGradient(z), g = 0.25 ./ cosh(z / 2) .^ 2'
  '[x, cost, n] = fmincg(varargin), [x, cost, n] = thetalab_minimise(varargin{:})'
  ['[J, slopes] = lrCostFunction(t, X, y, l), z = X * t; t(1) = 0;', ...
   'J = mean(log1p(exp(z)) - y .* z) + l * sumsq(t) / 2 / rows(X);', ...
   'slopes = (transpose(X) * (1 ./ (1 + exp(-z)) - y) + l * t) / rows(X)']
  ['[J, slopes] = linearRegCostFunction(X, y, t, l), e = X * t - y; t(1) = 0;', ...
   'J = (sumsq(e) + l * sumsq(t)) / 2 / rows(X); slopes = (transpose(X) * e + l * t) / rows(X)']
  ['t = trainLinearReg(X, y, l), shrink = sqrt(l) * eye(columns(X))(2:end, :);', ...
   't = pinv([X; shrink]) * [y; zeros(rows(shrink), 1)]']
  '[Z, mu, sigma] = featureNormalize(X), [Z, mu, sigma] = zscore(X)'
  '[s, n] = sumsqr(x), s = sumsq(x(:)); n = numel(x)'
  's = meansqr(x), s = meansq(x(:))'
  's = sumabs(x), s = sum(abs(x(:)))'
  'g = logsig(z), g = 1 ./ (1 + exp(-z))'
  'Y = ind2vec(y, K = max(y)), Y = sparse(y(:), 1:numel(y), 1, K, numel(y))'
  'y = vec2ind(Y), [~, y] = max(Y, [], 1)'
  'Y = dummyvar(y), Y = double(y(:) == 1:max(y))'
  'bits = de2bi(d, n = floor(log2(max(d))) + 1), bits = mod(floor(d(:) ./ 2 .^ (0:n - 1)), 2)'
  'n = height(X), n = rows(X)'
  'n = width(X), n = columns(X)'
});
