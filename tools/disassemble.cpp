#include "disassemble.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <map>
#include <memory>

#include "fail.hpp"

namespace dropjit::tools {
namespace {

// Unlike ObjectFile, this reader never aborts on a malformed file: it returns an error.
using Elf = llvm::object::ELF64LEFile;
using Section = Elf::Elf_Shdr;
using Symbol = Elf::Elf_Sym;

/// The type in which LLVM's registry takes a target's name.
#if LLVM_VERSION_MAJOR >= 22
using TargetName = llvm::Triple;
#else
using TargetName = std::string;
#endif

template <class T>
T checked(llvm::Expected<T> value) {
  if (!value) fail<Error>("cannot disassemble: {}", llvm::toString(value.takeError()));
  return std::move(*value);
}

/// Decodes the instructions of one architecture.
class Decoder {
 public:
  explicit Decoder(const std::string& triple)
      : target_(find_target(triple)),
        registers_(target_.createMCRegInfo(TargetName(triple))),
        syntax_(target_.createMCAsmInfo(*registers_, TargetName(triple), {})),
        // The x86 decoder knows every extension, but AArch64's needs them enabled.
        subtarget_(target_.createMCSubtargetInfo(TargetName(triple), "",
                                                 triple == "aarch64" ? "+all" : "")),
        instructions_(target_.createMCInstrInfo()),
        context_(llvm::Triple(triple), syntax_.get(), registers_.get(), subtarget_.get()),
        disassembler_(target_.createMCDisassembler(*subtarget_, context_)),
        printer_(target_.createMCInstPrinter(llvm::Triple(triple), syntax_->getAssemblerDialect(),
                                             *syntax_, *instructions_, *registers_)) {
    printer_->setPrintBranchImmAsAddress(true);
    printer_->setPrintImmHex(true);
  }

  /// Returns the text of the instruction at `address`, and advances `address` past it.
  std::string next(llvm::ArrayRef<std::uint8_t> code, std::uint64_t& address) const {
    llvm::MCInst instruction;
    std::uint64_t size = 0;
    std::string line;
    llvm::raw_string_ostream stream(line);
    if (disassembler_->getInstruction(instruction, size, code.slice(address), address,
                                      llvm::nulls()) == llvm::MCDisassembler::Success) {
      printer_->printInst(&instruction, address, "", *subtarget_, stream);
    } else {
      stream << "\t(unknown)";
    }
    address += std::max<std::uint64_t>(size, 1);
    std::ranges::replace(line, '\t', ' ');
    return line;
  }

 private:
  static const llvm::Target& find_target(const std::string& triple) {
#define BACKEND(name)                 \
  LLVMInitialize##name##TargetInfo(); \
  LLVMInitialize##name##TargetMC();   \
  LLVMInitialize##name##Disassembler();
    DROPJIT_BACKENDS
#undef BACKEND
    std::string reason;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(TargetName(triple), reason);
    if (target == nullptr) fail<Error>("this build of dropjit cannot disassemble {}", triple);
    return *target;
  }

  const llvm::Target& target_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_;
  std::unique_ptr<llvm::MCAsmInfo> syntax_;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget_;
  std::unique_ptr<llvm::MCInstrInfo> instructions_;
  llvm::MCContext context_;
  std::unique_ptr<llvm::MCDisassembler> disassembler_;
  std::unique_ptr<llvm::MCInstPrinter> printer_;
};

std::string triple_of(const Elf& elf) {
  const int machine = elf.getHeader().e_machine;
  if (machine == llvm::ELF::EM_X86_64) return "x86_64";
  if (machine == llvm::ELF::EM_AARCH64) return "aarch64";
  if (machine == llvm::ELF::EM_CUDA) fail<Error>("--asm is for CPU kernels, and this is a CUBIN");
  fail<Error>("cannot disassemble code for ELF machine {}", machine);
}

std::string name_of(const Elf& elf, const Section& table, const Symbol& symbol) {
  if (symbol.getType() == llvm::ELF::STT_SECTION) {
    return checked(elf.getSectionName(*checked(elf.getSection(symbol.st_shndx)))).str();
  }
  return checked(symbol.getName(checked(elf.getStringTableForSymtab(table)))).str();
}

/// The symbol names in one code section, by address.
struct Names {
  std::map<std::uint64_t, std::string> functions;
  std::map<std::uint64_t, std::string> references;  ///< The symbols of the relocations.
};

Names names_in(const Elf& elf, std::size_t index) {
  Names names;
  for (const Section& section : checked(elf.sections())) {
    if (section.sh_type == llvm::ELF::SHT_SYMTAB) {
      for (const Symbol& symbol : checked(elf.symbols(&section))) {
        if (symbol.st_shndx != index || symbol.getType() != llvm::ELF::STT_FUNC) continue;
        names.functions[symbol.st_value] = name_of(elf, section, symbol);
      }
    } else if (section.sh_type == llvm::ELF::SHT_RELA && section.sh_info == index) {
      const Section* table = checked(elf.getSection(section.sh_link));
      for (const auto& relocation : checked(elf.relas(section))) {
        const Symbol* symbol = checked(elf.getRelocationSymbol(relocation, table));
        if (symbol) names.references[relocation.r_offset] = name_of(elf, *table, *symbol);
      }
    }
  }
  return names;
}

}  // namespace

std::string disassemble(std::string_view object) {
  if (!object.starts_with("\177ELF\2\1")) {
    fail<Error>("cannot disassemble: the binary is not a 64-bit little-endian ELF file");
  }
  const Elf elf = checked(Elf::create(object));
  const Decoder decoder(triple_of(elf));
  const auto sections = checked(elf.sections());
  std::string assembly;
  for (std::size_t index = 0; index < sections.size(); ++index) {
    if ((sections[index].sh_flags & llvm::ELF::SHF_EXECINSTR) == 0) continue;
    const auto code = checked(elf.getSectionContents(sections[index]));
    const Names names = names_in(elf, index);
    for (std::uint64_t address = 0; address < code.size();) {
      const std::uint64_t start = address;
      if (names.functions.contains(start))
        assembly += fmt::format("{}:\n", names.functions.at(start));
      assembly += fmt::format("{:6x}: {}", start, decoder.next(code, address));
      const auto reference = names.references.lower_bound(start);
      if (reference != names.references.end() && reference->first < address) {
        assembly += fmt::format("  <{}>", reference->second);
      }
      assembly += '\n';
    }
  }
  return assembly;
}

}  // namespace dropjit::tools
