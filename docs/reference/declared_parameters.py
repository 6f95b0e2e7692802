"""Show in the API reference what `with_parameters` adds to a class when it is imported."""

import inspect

import griffe


class DeclaredParameters(griffe.Extension):
    def on_class(self, *, cls, **_):
        if not any(str(decorator.value) == "with_parameters" for decorator in cls.decorators):
            return
        imported = griffe.dynamic_import(cls.path)
        declared = inspect.signature(imported).parameters
        keyword = griffe.ParameterKind.keyword_only
        parameters = griffe.Parameters(
            griffe.Parameter("self", kind=griffe.ParameterKind.positional_or_keyword),
            *(
                griffe.Parameter(p.name, kind=keyword, default=repr(p.default))
                for p in declared.values()
            ),
        )
        cls.set_member("__init__", griffe.Function("__init__", parameters=parameters))
        if cls.docstring:
            cls.docstring.value = inspect.cleandoc(imported.__doc__)
        for name in declared.keys() & cls.members.keys():  # or they would be listed as attributes
            cls.del_member(name)
