"""What the Kernel menu does with the selected kernels."""

from PySide6.QtCore import QObject, Signal

from viewer.gui.compare.members import Member
from viewer.gui.compare.windows import Comparisons, as_session
from viewer.gui.pages.kernel_list import KernelList
from viewer.gui.pages.kernel_page import KernelPage
from viewer.gui.state.library import Library
from viewer.gui.state.notice import Notice

_HOW_TO_COMPARE = (
    "To compare, select two or more kernels (Ctrl-click), or two sessions' headings. "
    "A single kernel is compared with its baselines."
)


class KernelCommands(QObject):
    notified = Signal(object)  # a Notice

    def __init__(self, library: Library, comparisons: Comparisons, kernel_list: KernelList, page: KernelPage) -> None:
        super().__init__(page)
        self._library, self._comparisons, self._list, self._page = library, comparisons, kernel_list, page

    def copy_verdict(self) -> None:
        from viewer.gui.commands.exporting import copy_verdict

        if view := self._page.view:
            copy_verdict(view)

    def keep_baseline(self) -> None:
        if view := self._page.view:
            kept = self._library.keep_baseline(view.document, view.key)
            if not self._list.isVisible():
                self.notified.emit(Notice(f"Kept {kept.title}. Edit the source, then click Compare."))

    def across_gpus(self) -> None:
        if (view := self._page.view) and view.document.source:
            self._comparisons.across_gpus(view.document.source, view.real)

    def compare(self) -> None:
        places = self._list.selected_places()
        kernels = [(document, key) for document, key in places if key]
        if not kernels and len(places) == 2 and all(place.document.rows for place in places):
            self._comparisons.of_sessions(*(as_session(place.document) for place in places))
            return
        if len(kernels) == 1:
            baselines = [each for each in self._library.documents if each.origin == kernels[0]]
            kernels[:0] = [(each, next(iter(each.rows))) for each in baselines]
        if len(kernels) < 2:
            self.notified.emit(Notice(_HOW_TO_COMPARE))
            return
        # Baselines come first, since the first kernel is the one that the others are measured against.
        kernels.sort(key=lambda place: not place[0].is_frozen)
        shown = self._comparisons.of_kernels([Member.following(*place) for place in kernels[:100]])
        if len(shown.members) < len(kernels):
            text = f"A comparison holds {len(shown.members)} kernels at most, so only the first ones are shown."
            self.notified.emit(Notice(text, "warning"))
