"""What the languages share whose kernels are Python functions."""

from viewer.languages.base import Language


class PythonLike(Language):
    suffixes = ()  # most Python files hold no kernel
    lexer = "python"
    script_suffixes = (".py",)
    what_runs = "the file's definitions, and those that it imports, as Python"

    def setting_in(self, snippet: str) -> tuple[str, str]:
        return snippet.partition("=")[::2]

    def define_snippet(self, define: str) -> str:
        return define

    def waves_attribute(self, per_simd: int) -> None:
        return None
