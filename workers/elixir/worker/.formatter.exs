[inputs: ["lib/**/*.ex", "test/**/*.exs", ".formatter.exs"]]
