"""Putting a tuned build into a project's buffers and options, and taking it out again. No file is written."""

from dataclasses import replace

from viewer.gui.state.sources.source_document import SourceDocument
from viewer.model.errors import InputError
from viewer.model.kernels.configurations import is_labelled
from viewer.tuning.changes.attempts import Attempt


class Applied:
    def __init__(self, document: SourceDocument, done: Attempt) -> None:
        """Raises InputError, with nothing changed."""
        self.label, self._document = done.label, document
        self._texts = {document.buffers.open(path): text for path, text in done.texts.items()}
        for buffer, original in zip(self._texts, done.originals.values(), strict=True):
            if buffer.text != original:
                raise InputError(f"{buffer.path.name} has changed since the search. Search again.")
        if done.arguments and not done.texts and is_labelled(done.kernel):
            raise InputError("The file does not write this configuration out. Copy the new one into its list.")
        self._before = before = document.options.build
        for buffer, text in self._texts.items():
            buffer.replace_text(text)
        instances = (*before.instances, *filter(None, [done.instance]))
        own = () if done.texts else (f"{done.kernel.name}.{each}" for each in done.arguments)
        flags, arguments = (*before.extra_flags, *done.flags), (*before.arguments, *own)
        document.set_build_options(extra_flags=flags, instances=instances, arguments=arguments)
        self._after = document.options.build

    @property
    def can_undo(self) -> bool:
        """Not once the user has gone on from it. The editor's own history still has the edit then."""
        open_buffers = list(self._document.buffers)
        is_untouched = all(buffer in open_buffers and buffer.text == text for buffer, text in self._texts.items())
        return is_untouched and self._document.options.build == self._after

    def undo(self) -> None:
        for buffer in self._texts:
            buffer.document.undo()
        self._document.set_options(replace(self._document.options, build=self._before))
