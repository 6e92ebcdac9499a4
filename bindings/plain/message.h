#pragma once

namespace tensorpress {

// Of the last call that returned a fault, as the negative of its number.
inline const char* lastMessage = "";

}  // namespace tensorpress
