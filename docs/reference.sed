# Doxygen reads the headers through this. In two kinds of group, a name says what it is: give each its link.
/@name The functions? behind/,/@\}/ s|^MSV_API [^(]*(msv_[a-z0-9_]+)_[a-z]+\(|/** The function behind \1(). */ &|
/@name Non-blocking forms/,/@\}/ s|^#define msv_i([a-z0-9_]+)\(|/** Starts msv_\1(), and gives a request. */ &|
