defmodule Kalku.Sites.Walk do
  @moduledoc "Visits the parts of a file that hold behaviour, and pairs each edit with its scope."

  alias Kalku.Sites.{Branches, Concurrency, Noise, Scope, Source, Span, Spells, Values}

  @functions [:def, :defp]
  @definitions @functions ++ [:defmacro, :defmacrop, :defguard, :defguardp]
  @modules [:defmodule, :defimpl, :defprotocol]
  @directives [:alias, :import, :require, :defoverridable]

  @compiler_attributes ~w(moduledoc doc typedoc shortdoc spec type typep opaque callback
    macrocallback optional_callbacks behaviour impl compile dialyzer deprecated derive vsn
    external_resource file on_load on_definition before_compile after_compile after_verify
    fallback_to_any nifs)a

  @annotations [:doc, :spec, :impl, :deprecated]

  @type found :: {Spells.edit(), Scope.t()}

  @spec file(Source.t(), [String.t()]) :: [found]
  def file(source, spells) do
    for {{spell, _, _}, _} = found <- body(source.ast, %Scope{source: source}),
        Atom.to_string(spell) in spells,
        do: found
  end

  defp body([{:->, _, _} | _] = clauses, scope), do: clauses(clauses, :pattern, scope)

  defp body({:__block__, _, [_, _ | _] = statements}, scope) do
    scope = %{scope | declarations: declarations(statements, scope)}
    function_arms(statements, scope) ++ Enum.flat_map(statements, &body(&1, scope))
  end

  defp body(node, scope) do
    form = Span.of(node, scope.source)
    visit(node, %{scope | statement: Span.header(node, scope.source), form: form, mode: :body})
  end

  defp visit({:defdelegate, _, [{_, _, parameters} | _]}, scope),
    do: macro_input(parameters, "defdelegate", scope)

  defp visit({form, _, args}, _scope) when form in @directives and is_list(args), do: []
  defp visit({:@, _, [{name, _, _}]}, _scope) when name in @compiler_attributes, do: []

  defp visit({:@, _, [{name, _, [value]}]} = node, scope) when is_atom(name) do
    region = unless scope.quoted, do: region(:attribute, node, scope)
    declaration = Span.of(node, scope.source)
    visit(value, %{scope | function: "@#{name}", region: region, declaration: declaration})
  end

  defp visit({form, _, [name | _] = args} = node, scope) when form in @modules do
    names =
      for module <- [name, Enum.find_value(args, &Scope.blocks([&1])[:for])], module, do: module

    modules = scope.modules ++ for({:__aliases__, _, _} = alias <- names, do: text(alias, scope))
    quoted = scope.quoted or scope.function != nil
    inner = %{scope | modules: modules, function: nil, region: nil, quoted: quoted}
    inner = %{inner | declaration: Span.of(node, scope.source), declarations: %{}}
    body(Scope.blocks(args)[:do], inner)
  end

  defp visit({form, _, [head | rest]} = node, scope) when form in @definitions do
    scope = definition(node, scope)
    {{_, _, parameters}, guards} = signature(head)
    heading = %{scope | statement: Span.of(head, scope.source)}
    inside = blocks(form, rest, scope)

    result =
      if form in @functions, do: Values.return(Scope.blocks(rest)[:do], inside, scope), else: []

    visit(List.wrap(if is_list(parameters), do: parameters), %{heading | mode: :pattern}) ++
      Enum.flat_map(guards, &guard(&1, heading)) ++ inside ++ result
  end

  defp visit({:quote, _, [_ | _] = args}, scope) do
    bound = Enum.find_value(args, &Scope.blocks([&1])[:bind_quoted])

    macro_input(bound, "bind_quoted", scope) ++
      body(Scope.blocks(args)[:do], %{scope | quoted: true})
  end

  defp visit({form, _, [value]}, scope) when form in [:unquote, :unquote_splicing] do
    visit(value, %{scope | region: nil, mode: :body, piped: false})
  end

  defp visit({:&, _, [{:/, _, [{_, _, atom_or_none}, _arity]}]}, _scope)
       when is_atom(atom_or_none) or atom_or_none == [],
       do: []

  defp visit(nodes, scope) when is_list(nodes), do: Enum.flat_map(nodes, &visit(&1, scope))

  defp visit(node, scope) when is_tuple(node) do
    calls = List.wrap(Scope.call_name(node)) ++ scope.calls
    scope = %{scope | noise: scope.noise || Noise.around(node), calls: calls}
    rule = scope.noise || Noise.of_call(node) || Noise.of_guard(node, scope)
    own = %{scope | noise: rule, calls: stage(node) ++ calls}
    asked_for = %{own | noise: if(own.noise != :concurrency, do: own.noise)}

    found(Spells.at(node, scope), %{own | same_as: same_as(node, scope)}) ++
      found(Values.arithmetic(node, scope), own) ++
      found(Concurrency.at(node, scope), asked_for) ++ inside(node, scope)
  end

  defp visit(_leaf, _scope), do: []

  defp inside({:|>, _, [left, stage]}, scope) do
    visit(left, %{scope | piped: false}) ++ visit(stage, %{scope | piped: true})
  end

  defp inside({:__block__, _, [_, _ | _]} = block, scope),
    do: body(block, %{scope | piped: false})

  defp inside({:fn, _, clauses}, scope), do: arms(clauses, scope) ++ body(clauses, scope)
  defp inside({:"::", _, [value, _type]}, scope), do: visit(value, scope)
  defp inside({:when, _, [pattern, test]}, scope), do: visit(pattern, scope) ++ guard(test, scope)

  defp inside({:\\, _, [pattern, default]}, scope) do
    visit(pattern, scope) ++ visit(default, %{scope | mode: :body})
  end

  defp inside({form, _, [pattern, value]}, %{piped: false} = scope)
       when form in [:=, :<-, :match?] do
    visit(pattern, %{scope | mode: :pattern}) ++ visit(value, scope)
  end

  defp inside({left, right} = pair, scope), do: visit(left, scope) ++ part(pair, right, scope)

  defp inside({form, _, args} = node, scope) when is_list(args) do
    {values, blocks} = if Scope.blocks(args)[:do], do: Enum.split(args, -1), else: {args, []}
    inner = %{scope | piped: false}
    receiver = with {:., _, [left | _]} <- form, do: left

    visit(if(is_tuple(form) and is_tuple(receiver), do: receiver), inner) ++
      filters(form, values, inner) ++
      Enum.flat_map(values, &part(node, &1, scope)) ++
      Branches.mark(blocks(form, blocks, inner), node, scope)
  end

  defp inside(_variable, _scope), do: []

  defp macro_input(node, name, scope) do
    why = %{reason: "macro input", detail: "kalku does not change what is given to #{name}"}
    visit(node, %{scope | unmeasured: why})
  end

  defp part(node, part, scope) do
    visit(part, %{scope | noise: scope.noise || Noise.of_part(node, part, scope), piped: false})
  end

  defp blocks(form, args, scope) do
    Enum.flat_map(Scope.blocks(args), fn
      {:do, [{:->, _, _} | _] = clauses} when form == :cond ->
        arms(clauses, scope) ++ clauses(clauses, :condition, scope)

      {:after, [{:->, _, _} | _] = clauses} ->
        clauses(clauses, :deadline, scope)

      {_, [{:->, _, _} | _] = clauses} when form in [:case, :with, :receive] ->
        arms(clauses, scope) ++ body(clauses, scope)

      {_, value} ->
        body(value, scope)
    end)
  end

  defp clauses(clauses, kind, scope) do
    scope = %{scope | piped: false}

    Enum.flat_map(clauses, fn
      {:->, _, [head, body]} ->
        head(kind, head, %{scope | statement: Span.of(head, scope.source)}) ++ body(body, scope)

      spliced ->
        visit(spliced, scope)
    end)
  end

  defp head(:condition, [{:__block__, _, [always]}], _scope) when is_atom(always), do: []
  defp head(:condition, [condition], scope), do: condition(condition, scope)

  defp head(:deadline, head, scope),
    do: visit(head, %{scope | noise: scope.noise || :concurrency})

  defp head(:pattern, [{:when, _, parts}], scope) do
    {patterns, [test]} = Enum.split(parts, -1)
    head(:pattern, patterns, scope) ++ guard(test, scope)
  end

  defp head(_kind, patterns, scope), do: visit(patterns, %{scope | mode: :pattern})

  defp guard({:when, _, tests} = either, scope) do
    noise = scope.noise || Noise.of_guard(either, %{scope | mode: :guard})
    Enum.flat_map(tests, &guard(&1, %{scope | noise: noise}))
  end

  defp guard(test, scope), do: condition(test, %{scope | mode: :guard})

  defp condition(node, scope), do: [negation(node, scope) | visit(node, scope)]

  defp negation(node, scope),
    do: {Spells.negation(node, scope), %{scope | same_as: Spells.equality(node, scope)}}

  defp same_as({form, _, [condition, _]}, %{piped: false} = scope) when form in [:if, :unless],
    do: Spells.equality(condition, scope)

  defp same_as(_node, _scope), do: nil

  defp filters(:for, values, scope) do
    for {form, _, _} = filter <- values, form not in [:<-, :=, :<<>>] do
      negation(filter, scope)
    end
  end

  defp filters(_form, _values, _scope), do: []

  defp arms([_], _scope), do: []

  defp arms(clauses, scope) do
    for {:->, _, [head, _]} = clause <- clauses do
      {Spells.arm(clause, scope), %{scope | statement: Span.of(head, scope.source)}}
    end
  end

  defp function_arms(statements, scope) do
    clauses = for {form, _, [_, _]} = node <- statements, form in @definitions, do: node

    for {_, [_, _ | _] = siblings} <- Enum.group_by(clauses, &function_name(&1, scope)),
        {_, _, [head, _]} = clause <- siblings do
      scope = %{definition(clause, scope) | form: Span.of(clause, scope.source)}
      {Spells.arm(clause, scope), %{scope | statement: Span.of(head, scope.source)}}
    end
  end

  defp definition({form, _, _} = node, scope) do
    name = function_name(node, scope)
    region = if form in @functions, do: region(:function, node, scope)

    %{
      scope
      | function: name,
        region: region,
        declaration: scope.declarations[name] || Span.of(node, scope.source),
        noise: if(name == "message/1" and exception?(scope), do: :message)
    }
  end

  # A function reaches from the annotations above its first clause to the end of its last.
  defp declarations(statements, scope) do
    {ranges, _} =
      Enum.reduce(statements, {%{}, nil}, fn
        {:@, _, [{name, _, _}]} = node, {ranges, above} when name in @annotations ->
          {ranges, above || node}

        {form, _, [_ | _]} = node, {ranges, above} when form in @definitions ->
          {start, stop} = Span.of([above, node], scope.source)

          {Map.update(ranges, function_name(node, scope), {start, stop}, &{elem(&1, 0), stop}),
           nil}

        _other, {ranges, _} ->
          {ranges, nil}
      end)

    ranges
  end

  defp exception?(scope), do: scope.source.text =~ "defexception"

  defp function_name({_, _, [head | _]}, scope) do
    {{name, meta, parameters}, _} = signature(head)

    range =
      if is_atom(name),
        do: Span.token(meta, name, scope.source),
        else: Span.of(name, scope.source)

    "#{Source.slice(scope.source, range)}/#{if is_list(parameters), do: length(parameters), else: 0}"
  end

  defp signature({:when, _, [call, test]}), do: {call, [test]}
  defp signature(call), do: {call, []}

  defp region(kind, {_, meta, _} = node, scope) do
    {start, stop} = Span.of(node, scope.source)
    place = %{line: meta[:line], column: meta[:column], quoted: scope.quoted}
    Map.merge(place, %{kind: kind, start: start, end: stop})
  end

  defp stage({:|>, _, [_, stage]}), do: List.wrap(Scope.call_name(stage))
  defp stage(_node), do: []

  defp found(edits, scope), do: Enum.map(edits, &{&1, scope})
  defp text(node, scope), do: Source.slice(scope.source, Span.of(node, scope.source))
end
