source: fashion
