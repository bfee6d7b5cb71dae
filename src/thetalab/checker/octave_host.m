% The process that holds a student's Octave: octave octave_host.m MAILBOX FILE_NAME FIRST_FUNCTION.
%
% It answers MAILBOX/call with MAILBOX/reply, as python_host.py does. The first reply lists the
% functions. The JSON is written by hand, because jsonencode needs Octave 7 and rounds numbers.
1;

% Left in from debugging, these would wait for ever.
function pause(varargin), end
function keyboard(varargin), end

function text = thetalab_quoted(text)
  text = ['"', strrep(strrep(text, '\', '\\'), '"', '\"'), '"'];
  text(double(text) < 32) = ' ';
end

function text = thetalab_list(convert, items)
  text = ['[', strjoin(cellfun(convert, items(:)', 'UniformOutput', false), ','), ']'];
end

function text = thetalab_plain(value)
  if !(isnumeric(value) || islogical(value))
    text = thetalab_quoted(class(value));
  elseif isempty(value)
    text = 'null';
  elseif iscomplex(value)  % the logarithm of a negative number
    text = thetalab_plain(NaN(size(value)));
  else
    row = ['[', strjoin(repmat({'%.17g'}, 1, numel(value) / rows(value)), ','), '],'];
    text = sprintf(row, full(double(value))(:, :).');
    text = ['[', regexprep(text(1:end - 1), {'Inf', 'NA'}, {'Infinity', 'NaN'}), ']'];
  end
end

function [names, handles] = thetalab_load(file_name, first)
  try
    handles = thetalab_closed();
  catch problem
    try
      handles = thetalab_open();
    catch other
      rethrow(merge(isempty(strfind(problem.message, 'inconsistent function')), problem, other));
    end
  end
  names = cellfun(@func2str, handles, 'UniformOutput', false);
  % Octave knows a file's first function by the file's name, whatever it calls itself.
  handles = [handles(:); handles(strcmp(names, first))];
  names = [names(:); {file_name}];
end

function values = thetalab_call(request, names, handles)
  called = [handles(strcmp(names, request.name)); {str2func(request.name)}]{1};
  given = struct2cell(request.given);
  values = cell(1, request.outputs);
  try
    [values{:}] = called(given{:});
  catch problem
    unset = regexp(problem.message, 'too many outputs|undefined', 'once');
    if request.outputs == 1 || isempty(unset), rethrow(problem); end
    values = {called(given{:})};  % the gradient may just not be written yet
  end
end

function reply = thetalab_failure(problem)
  message = regexprep(problem.message, ' near line \d+, column \d+|thetalab_\w+>', '');
  stack = num2cell(problem.stack);
  kind = merge(strcmp(problem.identifier, 'Octave:undefined-function'), 'name', 'other');
  pattern = 'parse error near line (\d+) of file ([^\n]*)\s+([^\n]*)';
  parsing = regexp(message, pattern, 'tokens', 'once');
  if !isempty(parsing)
    stack = {struct('file', parsing{2}, 'line', str2double(parsing{1}))};
    [message, kind] = deal(parsing{3}, 'name');
  elseif strfind(message, 'called with too many inputs')
    [message, kind, stack] = deal('it takes fewer', 'arguments', {});
  end
  frame = @(at) sprintf('[%s,%d]', thetalab_quoted(at.file), at.line);
  reply = sprintf('{"error": %s, "kind": "%s", "stack": %s}', thetalab_quoted(message), kind, ...
                  thetalab_list(frame, stack));
end

function thetalab_serve(mailbox, file_name, first)
  paths = fullfile(mailbox, {'call', 'replying', 'reply'});
  [call, writing, replied] = paths{:};
  for number = 0:1e6
    asked = tic;
    while number > 0 && !exist(call, 'file')
      if toc(asked) > 120, return; end  % the checker must have died
      builtin('pause', 0.002);
    end
    try
      if number == 0
        [names, handles] = thetalab_load(file_name, first);
        neighbours = strrep(glob('*.m'), '.m', '');
        reply = sprintf('{"own": %s, "reachable": %s}', thetalab_list(@thetalab_quoted, names), ...
                        thetalab_list(@thetalab_quoted, [names; neighbours(:)]));
      else
        request = load('-mat', call);
        unlink(call);
        values = thetalab_call(request, names, handles);
        reply = ['{"values": ', thetalab_list(@thetalab_plain, values), '}'];
      end
    catch problem
      reply = thetalab_failure(problem);
    end
    file = fopen(writing, 'w');
    fputs(file, reply);
    fclose(file);
    rename(writing, replied);
  end
end

crash_dumps_octave_core(false);
addpath(argv(){1});
source(fullfile(fileparts(mfilename('fullpath')), 'supplied.m'));
thetalab_serve(argv(){:});
