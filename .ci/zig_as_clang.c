// Stands in for the pinned clang under Wine: it passes its arguments to the clang of the same release inside Zig.
#include <shlwapi.h>
#include <wchar.h>
#include <windows.h>

int main(void) {
    static wchar_t line[32768] = L"C:\\wheels\\ziglang\\zig.exe clang"
                                 L" -resource-dir C:\\cache\\compilers\\clang-22.1.6\\lib\\clang\\22 ";
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    DWORD status;
    if (wcscat_s(line, ARRAYSIZE(line), PathGetArgsW(GetCommandLineW())) ||
        !CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child))
        return 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    return status;
}
